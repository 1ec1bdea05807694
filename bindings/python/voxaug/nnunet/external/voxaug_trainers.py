"""What nnU-Net finds when `nnUNet_extTrainer` lists this folder. It imports every file here."""

from nnunetv2.utilities.find_objects import recursive_find_trainer_class_by_name

from voxaug.nnunet import nnUNetTrainerVoxaug, nnUNetTrainerVoxaugDA5, with_voxaug

__all__ = ["nnUNetTrainerVoxaug", "nnUNetTrainerVoxaugDA5"]


def __getattr__(name: str) -> type:
    """`-tr voxaug:X` is any trainer X with voxaug's batches.

    DDP's processes get only the trainer's name, so the name has to say this.
    """
    if not name.startswith("voxaug:"):
        raise AttributeError(name)
    return with_voxaug(recursive_find_trainer_class_by_name(name.removeprefix("voxaug:")))
