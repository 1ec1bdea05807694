"""Folders of nnU-Net models, briefly trained on the one scan that they then predict."""

import json
from dataclasses import dataclass, field

import nibabel
import numpy as np
import scipy.ndimage
import torch
from nnunetv2.inference.predict_from_raw_data import nnUNetPredictor
from nnunetv2.training.nnUNetTrainer.nnUNetTrainer import nnUNetTrainer
from nnunetv2.utilities.label_handling.label_handling import convert_labelmap_to_one_hot
from nnunetv2.utilities.plans_handling.plans_handler import PlansManager

from nnunet_project import CLASSES, NAME, small_network

KINDS = ("data", "seg", "probabilities")


def resamplers(name="resample_data_or_seg_to_shape", **changes):
    """`changes` has further arguments for some of `KINDS`."""
    entries = {}
    for kind in KINDS:
        usual = {"order": 3 if kind == "data" else 1, "order_z": 0, "force_separate_z": None}
        arguments = usual if name == "resample_data_or_seg_to_shape" else {}
        entries[f"resampling_fn_{kind}"] = name
        entries[f"resampling_fn_{kind}_kwargs"] = (
            {} if name == "no_resampling_hack" else arguments | {"is_seg": kind == "seg"}
        ) | changes.get(kind, {})
    return entries


@dataclass
class Model:
    channels: tuple
    """Files, each with its normalisation."""
    spacing: tuple
    patch: tuple = (16, 24, 24)
    transpose: tuple = (0, 1, 2)
    reader: str = "NibabelIO"
    labels: dict = field(default_factory=lambda: CLASSES)
    folds: int = 1
    mirror_axes: tuple = ()
    is_masked: bool = False
    """The scan then has zeros around an ellipsoid, and in a hole within."""
    is_cascade: bool = False
    entries: dict = field(default_factory=dict)

    def write(self, root, source):
        self.folder = root / "results" / NAME / "nnUNetTrainer__nnUNetPlans__full"
        self.scans, self.previous = root / "scans", root / "previous"
        for folder in (self.folder, self.scans, self.previous):
            folder.mkdir(parents=True)
        self.files = [str(self.scans / f"case_{k:04}.nii.gz") for k in range(len(self.channels))]
        for (name, _), file in zip(self.channels, self.files, strict=True):
            self._write_scan(nibabel.load(source / name), file)
        for name, content in {"plans": self._plans(), "dataset": self._dataset()}.items():
            (self.folder / f"{name}.json").write_text(json.dumps(content))
        self._train()
        return self

    def predictor(self, kind=nnUNetPredictor, device="cpu", **options):
        predictor = kind(device=torch.device(device), allow_tqdm=False, **options)
        predictor.initialize_from_trained_model_folder(str(self.folder), range(self.folds))
        return predictor

    def predict(self, predictor, folder, **options):
        """The mask that it writes. nnU-Net's search of a folder would start processes."""
        folder.mkdir()
        previous = str(self.previous) if self.is_cascade else None
        predictor.predict_from_files_sequential(
            [self.files], str(folder), folder_with_segs_from_prev_stage=previous, **options
        )
        return nibabel.load(folder / "case.nii.gz")

    def _write_scan(self, scan, file):
        voxels = np.asarray(scan.dataobj)
        if self.is_masked:
            axes = np.meshgrid(*(np.linspace(-1.2, 1.1, n) for n in scan.shape), indexing="ij")
            radius = np.linalg.norm(axes, axis=0)
            voxels = voxels * ((radius < 1) & (radius > 0.2))
        nibabel.save(nibabel.Nifti1Image(voxels, scan.affine, scan.header), file)
        # Classes that a few steps can learn. They also serve a cascade as its previous stage.
        smooth = scipy.ndimage.gaussian_filter(voxels.astype(np.float32), 1)
        label = np.digitize(smooth, np.quantile(smooth[voxels != 0], [0.4, 0.7, 0.9]))
        nibabel.save(
            nibabel.Nifti1Image(label.astype(np.uint8), scan.affine), self.previous / "case.nii.gz"
        )

    def _dataset(self):
        order = {"regions_class_order": [1, 2, 3]} if "all" in self.labels else {}
        names = {str(k): name for k, (name, _) in enumerate(self.channels)}
        return {"channel_names": names, "labels": self.labels, "file_ending": ".nii.gz"} | order

    def _plans(self):
        rank, count = len(self.patch), len(self.channels)
        configuration = {
            "preprocessor_name": "DefaultPreprocessor",
            "patch_size": self.patch,
            "spacing": [*self.spacing],
            "normalization_schemes": [f"{scheme}Normalization" for _, scheme in self.channels],
            "use_mask_for_norm": [self.is_masked] * count,
            "architecture": small_network([[1] * rank, [2] * rank]),
        } | ({"previous_stage": "low"} if self.is_cascade else {})
        figures = {"percentile_00_5": -180.0, "percentile_99_5": 310.5, "mean": 40.3, "std": 97.1}
        return {
            "dataset_name": NAME,
            "plans_name": "nnUNetPlans",
            "label_manager": "LabelManager",
            "image_reader_writer": self.reader,
            "transpose_forward": self.transpose,
            "transpose_backward": np.argsort(self.transpose).tolist(),
            "foreground_intensity_properties_per_channel": {str(k): figures for k in range(count)},
            "configurations": {"full": configuration | resamplers() | self.entries},
        }

    def _train(self):
        plans, dataset = PlansManager(self._plans()), self._dataset()
        configuration, labels = plans.get_configuration("full"), plans.get_label_manager(dataset)
        data, label, _ = configuration.preprocessor_class(verbose=False).run_case(
            self.files, str(self.previous / "case.nii.gz"), plans, configuration, dataset
        )
        if self.is_cascade:
            data = np.vstack([data, convert_labelmap_to_one_hot(label[0], [1, 2, 3], data.dtype)])
        coarse = np.ix_(*(np.linspace(0, n - 1, 20).astype(int) for n in label.shape[1:]))
        data, label = torch.tensor(data[(..., *coarse)]), torch.tensor(label[0][coarse])
        target = torch.stack(
            [label > k for k in range(3)]
            if labels.has_regions
            else [label.clamp(min=0) == k for k in range(4)]
        )
        as_batch = (lambda x: x[None]) if len(self.patch) == 3 else (lambda x: x.movedim(1, 0))
        for fold in range(self.folds):
            torch.manual_seed(fold)
            network = nnUNetTrainer.build_network_architecture(
                plans, configuration, len(data), len(target), enable_deep_supervision=False
            )
            optimiser = torch.optim.Adam(network.parameters(), 0.1)
            for _ in range(25):
                optimiser.zero_grad()
                torch.nn.functional.binary_cross_entropy_with_logits(
                    network(as_batch(data)), as_batch(target).float()
                ).backward()
                optimiser.step()
            checkpoint = {
                "network_weights": network.state_dict(),
                "trainer_name": "nnUNetTrainer",
                "init_args": {"configuration": "full"},
                "inference_allowed_mirroring_axes": self.mirror_axes or None,
            }
            (self.folder / f"fold_{fold}").mkdir()
            torch.save(checkpoint, self.folder / f"fold_{fold}" / "checkpoint_final.pth")
