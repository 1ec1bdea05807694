"""Settings that hold for the whole process."""

from voxaug import _core

_chosen = False

drop_in_device: str | None = None
"""The device given to `voxaug.install` or `voxaug run`. None if neither is in use."""


def is_installed() -> bool:
    """Whether `voxaug.install` or `voxaug run` is in use, so the program was written for MONAI."""
    return drop_in_device is not None


def set_num_threads(n: int) -> None:
    """Set the number of CPU threads, for the whole process. Results never depend on it.

    The default is `OMP_NUM_THREADS` if that is set, and otherwise the number of cores. In a
    DataLoader's worker process it is one.
    """
    global _chosen
    _core.set_num_threads(n)
    _chosen = True


def share_cores_with_other_workers() -> None:
    if not _chosen:
        _core.set_num_threads(1)


def set_exact_fields(exact: bool) -> None:
    """Set whether noise and elastic fields are MONAI's, value for value, for the whole process.

    Exact fields are drawn on the CPU, which takes tens of milliseconds for each patch. By default
    the fields come from a counter-based generator on the image's device. They then have the same
    distribution as MONAI's, but other values.
    """
    _core.set_exact_fields(exact)
