"""Translates a trainer's transforms into a `voxaug.recipes.nnunet` chain."""

from typing import Any, Literal

from nnunetv2.training.nnUNetTrainer.nnUNetTrainer import nnUNetTrainer
from nnunetv2.training.nnUNetTrainer.variants.data_augmentation.nnUNetTrainerDA5 import (
    nnUNetTrainerDA5,
)
from nnunetv2.training.nnUNetTrainer.variants.data_augmentation.nnUNetTrainerNoDA import (
    nnUNetTrainerNoDA,
)

import voxaug.transforms as T
from voxaug import recipes
from voxaug._errors import UnsupportedError

_PRESETS: dict[Any, Literal["default", "DA5"] | None] = {
    nnUNetTrainer.get_training_transforms: "default",
    nnUNetTrainerDA5.get_training_transforms: "DA5",
    nnUNetTrainerNoDA.get_training_transforms: None,
}


def refusal(owner: Any, method: str) -> UnsupportedError:
    return UnsupportedError(
        f"{type(owner).__name__} has its own {method}, which voxaug's batches would bypass; "
        "train with nnU-Net's own loader"
    )


def training_recipe(trainer: Any) -> T.Compose:
    if trainer.get_training_transforms not in _PRESETS:
        raise refusal(trainer, "get_training_transforms")
    # This also sets the mirror axes for prediction.
    rotation, is_thick, initial_size, mirror_axes = (
        trainer.configure_rotation_dummyDA_mirroring_and_inital_patch_size()
    )
    preset = _PRESETS[trainer.get_training_transforms]
    if preset is None:
        return _recipe(trainer, preset=None)
    if callable(rotation):
        raise refusal(trainer, "function for the angles")
    return _recipe(
        trainer,
        preset=preset,
        # To nnU-Net, one number is a fixed angle.
        rotation=rotation if isinstance(rotation, tuple | list) else (rotation, rotation),
        thick_axis=0 if is_thick else None,
        initial_patch_size=initial_size,
        mirror_axes=() if mirror_axes is None else mirror_axes,
        masked_channels=trainer.configuration_manager.use_mask_for_norm or (),
    )


def validation_recipe(trainer: Any) -> T.Compose:
    if trainer.get_validation_transforms is not nnUNetTrainer.get_validation_transforms:
        raise refusal(trainer, "get_validation_transforms")
    return _recipe(trainer, preset=None)


def target_keys(trainer: Any) -> list[str] | str:
    scales = trainer._get_deep_supervision_scales()
    return "label" if scales is None else [f"label_{n + 1}" for n in range(len(scales))]


def _recipe(trainer: Any, **options: Any) -> T.Compose:
    size, labels = trainer.configuration_manager.patch_size, trainer.label_manager
    scales = trainer._get_deep_supervision_scales()
    if trainer.is_cascaded:
        options |= {"previous_key": "previous", "previous_labels": labels.foreground_labels}
    return recipes.nnunet(
        size,
        foreground_share=trainer.oversample_foreground_percent,
        foreground_by_chance=trainer.probabilistic_oversampling,
        slices=len(size) == 2,
        regions=labels.foreground_regions if labels.has_regions else None,
        ignore_label=labels.ignore_label,
        deep_supervision=1 if scales is None else scales,
        **options,
    )
