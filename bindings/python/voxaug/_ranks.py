"""Which rank this process is, as torch.distributed, torchrun, Lightning or Slurm has it."""

import os
import re
import sys

from voxaug._errors import Error


def joined_rank() -> tuple[int, int] | None:
    """The rank and the world size of torch.distributed, while it has a process group."""
    distributed = sys.modules.get("torch.distributed")
    if distributed is None or not (distributed.is_available() and distributed.is_initialized()):
        return None
    return distributed.get_rank(), distributed.get_world_size()


def announced_rank() -> tuple[int, int]:
    """The rank and the world size that a launcher has put into the environment."""
    if "WORLD_SIZE" not in os.environ and _slurm_tasks() > 1:
        return _number("SLURM_PROCID", 0), _slurm_tasks()
    world_size = _number("WORLD_SIZE", 1)
    if "RANK" in os.environ or world_size == 1:
        return _number("RANK", 0), world_size
    if _slurm_tasks() == world_size:
        return _number("SLURM_PROCID", 0), world_size
    # Lightning numbers only the machines, and the processes on each.
    machine = _number("NODE_RANK", _number("GROUP_RANK", 0))
    return (machine and machine * _processes_of_lightning()) + local_rank(), world_size


def local_rank() -> int:
    return _number("LOCAL_RANK", _number("SLURM_LOCALID", 0))


def local_world_size() -> int | None:
    """How many ranks share this machine. None if no launcher says."""
    if "LOCAL_WORLD_SIZE" in os.environ:
        return _number("LOCAL_WORLD_SIZE", 1)
    # Such as "4(x2),3". Taking the most is safe on every machine.
    counts = os.getenv("SLURM_STEP_TASKS_PER_NODE") or os.getenv("SLURM_TASKS_PER_NODE", "")
    found = re.findall(r"(?:^|,)([0-9]+)", counts) if _slurm_tasks() > 1 else []
    return max(map(int, found), default=None)


def _slurm_tasks() -> int:
    """The number of Slurm tasks. A batch script or an interactive shell counts as one."""
    if "SLURM_PTY_PORT" in os.environ or "SLURM_PROCID" not in os.environ:
        return 1
    is_script = os.getenv("ENVIRONMENT") == "BATCH" or os.getenv("SLURM_JOB_NAME") in (
        "bash",
        "interactive",
    )
    return _number("SLURM_STEP_NUM_TASKS", 1 if is_script else _number("SLURM_NTASKS", 1))


def _processes_of_lightning() -> int:
    torch = sys.modules.get("torch")
    return local_world_size() or max(torch.cuda.device_count() if torch else 1, local_rank() + 1)


def _number(name: str, default: int) -> int:
    text = os.environ.get(name, str(default))
    if not text.isdecimal():
        raise Error(f"{name} must be a whole number, got {text!r}")
    return int(text)
