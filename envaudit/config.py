import os
def listed_probes() -> list[str]:
    if not os.path.exists("envaudit.yaml"):
        return []
    import yaml
    return yaml.safe_load(open("envaudit.yaml"))["probes"]
