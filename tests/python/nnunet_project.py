"""Small preprocessed datasets for nnU-Net, made of smooth noise."""

import json
from dataclasses import dataclass, field

import numpy as np
import scipy.ndimage
import torch
from nnunetv2.preprocessing.preprocessors.default_preprocessor import DefaultPreprocessor
from nnunetv2.training.dataloading.nnunet_dataset import nnUNetDatasetBlosc2
from nnunetv2.training.nnUNetTrainer.nnUNetTrainer import nnUNetTrainer
from nnunetv2.utilities.plans_handling.plans_handler import PlansManager

NAME = "Dataset001_Noise"
CLASSES = {"background": 0, "a": 1, "b": 2, "c": 3}
REGIONS = {"background": 0, "all": [1, 2, 3], "inner": [2, 3], "core": 3}


def point_to(folder, monkeypatch):
    for kind in ("raw", "preprocessed", "results"):
        monkeypatch.setenv(f"nnUNet_{kind}", str(folder / kind))
    for name in ("VOXAUG_SEED", "VOXAUG_GPU_BUDGET", "VOXAUG_HOST_BUDGET", "nnUNet_extTrainer"):
        monkeypatch.setenv(name, "")
    monkeypatch.setenv("nnUNet_compile", "f")
    monkeypatch.setenv("nnUNet_n_proc_DA", "0")


def small_network(strides):
    rank, stages = len(strides[0]), len(strides)
    return {
        "network_class_name": "dynamic_network_architectures.architectures.unet.PlainConvUNet",
        "arch_kwargs": {
            "n_stages": stages,
            "features_per_stage": [4] * stages,
            "conv_op": f"torch.nn.Conv{rank}d",
            "kernel_sizes": [[3] * rank] * stages,
            "strides": strides,
            "n_conv_per_stage": [1] * stages,
            "n_conv_per_stage_decoder": [1] * (stages - 1),
            "norm_op": f"torch.nn.InstanceNorm{rank}d",
            "norm_op_kwargs": {},
            "nonlin": "torch.nn.LeakyReLU",
            "nonlin_kwargs": {},
        },
        "_kw_requires_import": ["conv_op", "norm_op", "nonlin"],
    }


@dataclass
class Project:
    patch: tuple = (16, 16, 16)
    shapes: tuple = ((24, 30, 27), (13, 22, 35), (20, 17, 16))
    masked: tuple = (False, False)
    labels: dict = field(default_factory=lambda: CLASSES)
    strides: tuple = ()
    is_cascade: bool = False
    batch_size: int = 5
    dataset_class: type = nnUNetDatasetBlosc2

    def write(self, root, trainer_name="nnUNetTrainer"):
        base = root / "preprocessed" / NAME
        previous = root / "results" / NAME / f"{trainer_name}__nnUNetPlans__low"
        self.folder, self.previous = base / "cases", previous / "predicted_next_stage" / "full"
        for folder in (self.folder, self.previous):
            folder.mkdir(parents=True)
        files = {"nnUNetPlans": self.plans(), "dataset": self.dataset(), "dataset_fingerprint": {}}
        for name, content in files.items():
            (base / f"{name}.json").write_text(json.dumps(content))
        for number, shape in enumerate(self.shapes):
            self._write_case(number, shape)
        return self

    def trainer(self, kind=nnUNetTrainer, device="cpu"):
        plans = self.plans() | {"continue_training": False}
        return kind(plans, "full", "all", self.dataset(), torch.device(device))

    def dataset(self):
        order = {"regions_class_order": [1, 2, 3]} if "all" in self.labels else {}
        channels = {str(n): "noise" for n in range(len(self.masked))}
        return {"channel_names": channels, "labels": self.labels, "file_ending": ".nii.gz"} | order

    def plans(self):
        rank = len(self.patch)
        configuration = {
            "data_identifier": "cases",
            "batch_size": self.batch_size,
            "patch_size": list(self.patch),
            "use_mask_for_norm": list(self.masked),
            "batch_dice": False,
            "architecture": small_network(list(self.strides) or [[1] * rank, *[[2] * rank] * 2]),
        }
        return {
            "dataset_name": NAME,
            "plans_name": "nnUNetPlans",
            "label_manager": "LabelManager",
            "configurations": {
                "full": configuration | ({"previous_stage": "low"} if self.is_cascade else {})
            },
        }

    def _write_case(self, number, shape):
        noise = np.random.default_rng(number).normal(size=(len(self.masked) + 2, *shape))
        fields = scipy.ndimage.gaussian_filter(noise, (0, 1.5, 1.5, 1.5))
        fields /= fields.std()
        label = np.digitize(fields[-1:], [0.5, 1.2, 2]).astype(np.int8)
        label[:, :, :3] = -1  # Outside the body.
        manager = PlansManager(self.plans()).get_label_manager(self.dataset())
        wanted = manager.foreground_regions if manager.has_regions else manager.foreground_labels
        if manager.has_ignore_label:
            label[:, :, :, shape[2] // 3 :] = manager.ignore_label
            wanted = [*wanted, [-1, *manager.all_labels]]
        locations = DefaultPreprocessor._sample_foreground_locations(label, wanted)
        # A ramp on each axis shows where a patch lies, and how it is turned.
        image = fields[:-2] + np.tensordot([0.05, 0.1, 0.15], np.indices(shape), 1) + label
        options = {"chunks": (1, 8, 16, 16), "blocks": (1, 4, 8, 8)}
        self.dataset_class.save_case(
            image.astype(np.float32),
            label,
            {"class_locations": locations},
            str(self.folder / f"case{number}"),
            **options if self.dataset_class is nnUNetDatasetBlosc2 else {},
        )
        guess = np.digitize(fields[-1] + 0.3 * fields[-2], [0.5, 1.2, 2]).astype(np.uint8)
        self.dataset_class.save_seg(guess, str(self.previous / f"case{number}"))
