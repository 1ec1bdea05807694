"""Trains a 3D UNet, validates it with a sliding window, and takes its masks back to the scans."""

import sys
from pathlib import Path

import monai
import nibabel
import torch
from monai.data import CacheDataset, DataLoader, Dataset, decollate_batch
from monai.transforms import *  # noqa: F403
from monai.transforms import Compose
from monai.transforms.spatial.dictionary import Orientationd, RandAffined, SpacingD

from record import Record, scans

KEYS = ["image", "label"]


class RandInvertd(monai.transforms.RandFlipd):
    def randomize(self, data):
        self._do_transform = self.R.rand() < 0.5


def preparation(keys):
    return [
        LoadImaged(keys),
        EnsureChannelFirstd(keys),
        Orientationd(keys, "RAS"),
        SpacingD(keys, (11.0, 11.0, 13.0), mode=("bilinear", "nearest")[: len(keys)]),
        monai.transforms.ScaleIntensityRanged("image", -175, 250, 0.0, 1.0, clip=True),
        CropForegroundd(keys, "image", margin=3),
        DivisiblePadd(keys, 16),
    ]


record = Record()
for workers in (0, 2):
    monai.utils.set_determinism(workers)
    augmentation = [
        RandCropByPosNegLabeld(KEYS, "label", (16, 16, 16), num_samples=2, image_key="image"),
        RandAffined(KEYS, prob=0.5, translate_range=(3, 3, 3), mode=("bilinear", "nearest")),
        RandRotate90d(KEYS, prob=0.5),
        RandShiftIntensityd("image", 0.1, prob=0.5),
    ]
    training = CacheDataset(scans(), Compose(preparation(KEYS) + augmentation), progress=False)
    loader = DataLoader(training, batch_size=2, shuffle=True, num_workers=workers)
    before = Compose(preparation(["image"]))
    validation = DataLoader(Dataset(scans()[:2], before), num_workers=workers)
    folder = Path(sys.argv[1]).with_suffix("") / str(workers)
    after = Compose(
        [
            Activationsd("pred", softmax=True),
            Invertd("pred", before, "image", nearest_interp=False),
            CopyItemsd("pred", names="scores"),
            AsDiscreted("pred", argmax=True),
            SaveImaged("pred", output_dir=folder, separate_folder=False, print_log=False),
        ]
    )
    network = monai.networks.nets.UNet(3, 1, 2, (2, 4), (2,))
    optimiser = torch.optim.SGD(network.parameters(), 0.01)
    for _ in range(3):
        for batch in loader:
            record.exact(batch["label"], batch["image"].meta["filename_or_obj"])
            record.close(batch["image"], batch["image"].affine)
            scores, label = network(batch["image"].to("cpu")), batch["label"].to("cpu") > 0
            # A step within the loss, through which the gradient has to flow.
            loss = (Activations(sigmoid=True)(scores) - label.float()).square().mean()
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
    with torch.no_grad():
        for batch in validation:
            image = batch["image"].to("cpu")
            batch["pred"] = monai.inferers.sliding_window_inference(image, 16, 4, network)
            for sample in map(after, decollate_batch(batch)):
                record.close(sample["scores"], sample["pred"].affine)
    for path in sorted(folder.iterdir()):
        record.exact(path.name, nibabel.load(path).shape)
        record.close(nibabel.load(path).affine)
record.exact(RandInvertd("image", 0.0).set_random_state(3)({"image": torch.eye(2)[None]})["image"])
record.save()
