"""What the programs here share. They know nothing of voxaug, and save what they saw to argv[1]."""

import json
import os
import pickle
import sys

import monai.transforms
import numpy as np
import torch


def scans():
    return json.loads(os.environ["SCANS"])


def patches():
    keys = ["image", "label"]
    return monai.transforms.Compose(
        [
            monai.transforms.LoadImaged(keys, ensure_channel_first=True),
            monai.transforms.RandCropByLabelClassesd(
                keys, "label", (8, 8, 8), None, 9, 2, warn=False
            ),
            monai.transforms.RandAxisFlipd(keys, 0.5),
        ]
    )


class Record:
    def __init__(self):
        self.entries = []

    def exact(self, *values):
        self.entries += [(False, type(value).__name__, plain(value)) for value in values]

    def close(self, *values):
        self.entries += [(True, type(value).__name__, plain(value)) for value in values]

    def save(self, path=None):
        with open(path or sys.argv[1], "wb") as file:  # noqa: PTH123
            pickle.dump(self.entries, file)


def plain(value):
    return np.array(value.cpu().numpy() if torch.is_tensor(value) else value)
