"""Catches warnings, those that a GPU's kernels leave for a later call among them."""

import warnings
from contextlib import contextmanager

import torch

import voxaug.transforms as T


def settle():
    """Lets the GPU finish, and makes the call that reports what it found."""
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    T.Flip(0)(torch.zeros(1, 1))


@contextmanager
def caught():
    """Gives a list that will hold the text of each warning."""
    texts = []
    with warnings.catch_warnings(record=True) as records:
        warnings.simplefilter("always")
        settle()
        records.clear()
        yield texts
        settle()
    texts.extend(str(record.message) for record in records if record.category is UserWarning)


@contextmanager
def told_once(*parts):
    with caught() as texts:
        yield
    assert len(texts) == 1, texts
    assert all(part in texts[0] for part in parts), texts[0]


@contextmanager
def silence():
    with caught() as texts:
        yield
    assert not texts
