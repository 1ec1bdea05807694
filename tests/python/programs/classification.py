"""Classifies JPEG and PNG pictures, with array steps in a dataset of its own and in MONAI's."""

import sys
from pathlib import Path

import monai.transforms as mt
import numpy as np
import torch
from monai import data
from monai.utils import set_determinism
from PIL import Image

from record import Record


class Pictures(torch.utils.data.Dataset):
    def __init__(self, paths, transforms):
        self.paths, self.transforms = paths, transforms

    def __len__(self):
        return len(self.paths)

    def __getitem__(self, index):
        return self.transforms(self.paths[index]), index % 3


def main():
    paths = [Path(sys.argv[1]).with_name(f"picture{k}.jpeg") for k in range(6)]
    for number, path in enumerate(paths):
        values = np.random.default_rng(number).integers(0, 255, (20, 24), np.uint8)
        Image.fromarray(values).save(path)
    record, one_hot = Record(), mt.Compose([mt.AsDiscrete(to_onehot=3)])
    for workers, context in ((0, None), (2, None), (1, "spawn")):
        set_determinism(workers)
        steps = [
            mt.LoadImage(image_only=True),
            mt.EnsureChannelFirst(),
            mt.ScaleIntensity(),
            mt.RandRotate(np.pi / 12, prob=0.5),
            mt.RandFlip(0.5, 0),
            mt.RandZoom(0.5),
            mt.SavitzkyGolaySmooth(3, 1),
        ]
        keyed = [
            mt.LoadImaged("image", ensure_channel_first=True),
            mt.RandSpatialCropd("image", 9),
            mt.RandGibbsNoised("image", 0.5),
            mt.SavitzkyGolaySmoothd("image", 3, 1),
        ]
        cases = [{"image": path, "label": number % 3} for number, path in enumerate(paths)]
        own, monais = Pictures(paths, mt.Compose(steps)), data.Dataset(cases, mt.Compose(keyed))
        options = {"num_workers": workers, "multiprocessing_context": context, "shuffle": True}
        for _ in range(1 if context else 3):
            for images, labels in data.DataLoader(own, batch_size=4, **options):
                record.close(images)
                record.exact(*map(one_hot, data.decollate_batch(labels, detach=False)))
            for batch in data.DataLoader(monais, batch_size=4, **options) if not context else ():
                record.close(batch["image"])
                record.exact(batch["label"])
    record.save()


if __name__ == "__main__":
    main()
