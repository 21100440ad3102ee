"""Where this process stands in a job, by the variables of torchrun, Slurm or MPI."""

import os
import socket

_LOCAL_RANK = (
    "LOCAL_RANK",
    "OMPI_COMM_WORLD_LOCAL_RANK",
    "MPI_LOCALRANKID",
    "MV2_COMM_WORLD_LOCAL_RANK",
    "SLURM_LOCALID",  # last, since a launcher that Slurm has started passes it on unchanged
)
_RANK_AND_WORLD = (
    ("RANK", "WORLD_SIZE"),
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("PMI_RANK", "PMI_SIZE"),
    ("SLURM_PROCID", "SLURM_NTASKS"),
)


def node_name() -> str:
    """Return a name for what this process would measure: its node, or its GPUs there."""
    name = os.environ.get("SLURMD_NODENAME") or socket.gethostname().partition(".")[0]
    if "GROUP_RANK" in os.environ:  # torchrun can put several nodes on one host
        name += f"-node{os.environ['GROUP_RANK']}"
    return f"{name}-task{_local_rank()}" if _has_gpus_of_its_own() else name


def measures_its_node() -> bool:
    """Return whether it is the first on its node, or has GPUs that the first cannot see."""
    return _local_rank() == "0" or _has_gpus_of_its_own()


def rank_and_world() -> tuple[int, int] | None:
    for names in _RANK_AND_WORLD:
        rank, world = (os.environ.get(name, "") for name in names)
        if rank.isdecimal() and world.isdecimal():
            return int(rank), int(world)
    return None


def _local_rank() -> str:
    return next((os.environ[name] for name in _LOCAL_RANK if name in os.environ), "0")


def _has_gpus_of_its_own() -> bool:
    if "TORCHELASTIC_RUN_ID" in os.environ or _local_rank() == "0":
        return False
    visible = os.environ.get("CUDA_VISIBLE_DEVICES", "")
    is_bound = "SLURM_GPUS_PER_TASK" in os.environ or "gpu" in os.environ.get("SLURM_TRES_BIND", "")
    return is_bound or (bool(visible) and "," not in visible)
