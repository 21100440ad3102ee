"""What an environment is, as opposed to what it computes."""

# Each field of the fingerprint is gathered by the function of that name in the given module.
GATHERERS = {
    "system": "machine",
    "python": "machine",
    "settings": "settings",
    "packages": "packages",
    "torch_built": "torch_built",
    "nvidia": "nvml",
    "files": "integrity",
}
