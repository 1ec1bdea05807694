"""Makes any trainer of nnU-Net take its batches from voxaug."""

import secrets
import warnings
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from nnunetv2.training.nnUNetTrainer.nnUNetTrainer import nnUNetTrainer
from nnunetv2.training.nnUNetTrainer.variants.data_augmentation.nnUNetTrainerDA5 import (
    nnUNetTrainerDA5,
)

from voxaug import _core
from voxaug._nnunet_settings import GPU_BUDGET, HOST_BUDGET, SEED

if TYPE_CHECKING:
    from voxaug.nnunet._batches import Batches

_STATE = "voxaug"
"""The entry of an optimizer's group, in which a checkpoint holds the seed and the positions."""


class VoxaugMixin(nnUNetTrainer):
    """Replaces a trainer's data loaders with voxaug's.

    List it as the first base class: `class Mine(VoxaugMixin, MyTrainer)`.
    """

    _voxaug_state: dict[str, Any] | None = None
    _voxaug_loaders: tuple["Batches", ...] = ()
    """Kept here, since a trainer may replace `dataloader_train` with a wrapper."""

    def initialize(self) -> None:
        if (seed := SEED.get()) is not None:
            torch.manual_seed(seed)
        super().initialize()

    def get_dataloaders(self) -> tuple["Batches", "Batches"]:
        # These import MONAI if it is there. nnU-Net's search for a trainer touches every loaded
        # module, and fails on the lazy ones of transformers, which MONAI imports.
        from voxaug.nnunet import _recipe
        from voxaug.nnunet._batches import Batches

        if super().get_dataloaders.__func__ is not nnUNetTrainer.get_dataloaders:
            raise _recipe.refusal(self, "get_dataloaders")
        recipes = _recipe.training_recipe(self), _recipe.validation_recipe(self)
        datasets = self.get_tr_and_val_datasets()
        counts = [len(dataset.identifiers) for dataset in datasets]
        self._close_loaders()
        state, device = self._starting_state(), _device_for_batches(self.device)
        self.print_to_log_file(f"voxaug makes the batches on {device}, from seed {state['seed']}")
        seeds = np.random.SeedSequence([state["seed"], self.local_rank]).generate_state(2).tolist()
        training, validation = (
            Batches(
                datasets[part],
                recipes[part],
                _recipe.target_keys(self),
                has_ignore_label=self.label_manager.has_ignore_label,
                batch_size=self.batch_size,
                device=device,
                seed=seeds[part],
                delivered=state["delivered"][part],
                budgets=partial(_budgets, device, counts[part] / sum(counts)),
            )
            for part in range(2)
        )
        self._voxaug_state, self._voxaug_loaders = state, (training, validation)
        return training, validation

    def save_checkpoint(self, filename: str) -> None:
        # nnU-Net saves and loads the optimizer's groups whole, so the state travels in one.
        if state := self._present_state():
            self.optimizer.param_groups[0][_STATE] = state
        super().save_checkpoint(filename)

    def load_checkpoint(self, filename_or_checkpoint: Any) -> None:
        super().load_checkpoint(filename_or_checkpoint)
        if not self._voxaug_loaders:  # Going back to earlier weights does not repeat batches.
            self._voxaug_state = self.optimizer.param_groups[0].get(_STATE)

    def on_train_end(self) -> None:
        try:
            super().on_train_end()
        finally:
            self._close_loaders()

    def _close_loaders(self) -> None:
        for loader in self._voxaug_loaders:
            loader.close()

    def _present_state(self) -> dict[str, Any] | None:
        if not (self._voxaug_state and self._voxaug_loaders):
            return self._voxaug_state
        return self._voxaug_state | {"delivered": [one.delivered for one in self._voxaug_loaders]}

    def _starting_state(self) -> dict[str, Any]:
        seed, state = SEED.get(), self._present_state()
        if state and seed in (None, state["seed"]):
            return state
        if state:
            message = f"the seed {seed} replaces the checkpoint's, {state['seed']}"
            warnings.warn(message, stacklevel=1)
        shared = [secrets.randbits(32) if seed is None else seed]
        if self.is_ddp:
            torch.distributed.broadcast_object_list(shared)
        lengths = self.num_iterations_per_epoch, self.num_val_iterations_per_epoch
        return {"seed": shared[0], "delivered": [self.current_epoch * n for n in lengths]}


def with_voxaug(trainer: type) -> type:
    """Return a subclass of `trainer` that takes its batches from voxaug.

    The subclass keeps the trainer's name, which nnU-Net uses for folders and checkpoints. Plain
    nnU-Net can therefore open the model, and each can continue a run that the other began.
    """
    if issubclass(trainer, VoxaugMixin):
        return trainer
    members = {"__module__": "voxaug.nnunet", "__doc__": f"`with_voxaug({trainer.__name__})`."}
    return type(trainer.__name__, (VoxaugMixin, trainer), members)


def _device_for_batches(device: Any) -> str:
    if device.type == "cuda" and not _core.cuda_device_count():
        warnings.warn("voxaug cannot use the GPU; `voxaug info` says why", stacklevel=1)
        return "cpu"
    return str(device) if device.type == "cuda" else "cpu"


def _budgets(device: str, share: float) -> dict[str, float]:
    free = 0 if device == "cpu" else torch.cuda.mem_get_info(device)[0]
    # Folds and ranks often share a machine, and a .b2nd in the page cache is almost as fast.
    return {
        "gpu_budget": share * GPU_BUDGET.get(free / 4),
        "host_budget": share * HOST_BUDGET.get(_core.memory_limit() / 10),
    }


nnUNetTrainerVoxaug = with_voxaug(nnUNetTrainer)
nnUNetTrainerVoxaugDA5 = with_voxaug(nnUNetTrainerDA5)
