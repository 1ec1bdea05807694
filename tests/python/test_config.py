import json
import math
import os
import subprocess
import sys
from pathlib import Path

import monai
import numpy as np
import pytest
import torch

import chains
import voxaug
import voxaug.transforms as T
from parity import assert_same, moved, pair, quietly

DATA = Path(__file__).resolve().parents[2] / "data"
KEYS = chains.KEYS
FLIP = {"_target_": "Flipd", "keys": KEYS, "spatial_axis": 1}


def assert_same_runs(one, other, sample, seeds=range(4)):
    for seed in seeds:
        assert_same(one.set_random_state(seed)(sample), other.set_random_state(seed)(sample))


def round_trip(chain):
    return voxaug.from_config(json.loads(json.dumps(chain.to_config(), allow_nan=False)))


@pytest.mark.parametrize("name", ["spleen", "btcv"])
def test_the_ready_files_give_monais_patches(name, data_dir):
    files = {
        "image": data_dir / "ct/abdomen_ct.nii.gz",
        "label": data_dir / "ct/abdomen_seg.nii.gz",
    }
    theirs = quietly(lambda: monai.transforms.Compose(getattr(chains, name)(monai.transforms)))
    ours = voxaug.from_config(DATA / f"{name}.json")
    assert_same(
        ours.set_random_state(3)(files),
        quietly(theirs.set_random_state(3), files),
        ["image"],
        dtypes=False,
    )


def test_the_brats_file_is_the_reference_chain():
    assert (
        voxaug.from_config(DATA / "brats.json").to_config()
        == T.Compose(chains.brats(T)).to_config()
    )


@pytest.mark.parametrize(
    "make",
    [
        lambda: T.Compose(chains.btcv_augmentation(T)),
        lambda: T.Compose(chains.full_augmentation(T)),
        lambda: voxaug.recipes.nnunet((8, 8, 8), deep_supervision=2),
        lambda: T.Compose(
            [T.RandSpatialCropd(KEYS, 6), T.RandRotated(KEYS, 0.4, prob=1)],
            lazy=True,
            overrides={"label": {"mode": "nearest"}},
        ),
        lambda: T.OneOf([T.Flipd(KEYS, 0), T.RandomOrder(chains.btcv_augmentation(T))], (1, 3)),
        lambda: T.SomeOf(chains.btcv_augmentation(T), num_transforms=(1, 3), replace=True),
        lambda: T.Compose(
            [
                T.CastToTyped(KEYS, (torch.float64, np.int16)),
                T.SpatialCropd(KEYS, roi_slices=[slice(1, 5), slice(None), slice(2, None)]),
                T.ThresholdIntensityd("image", -math.inf),
                T.NormalizeIntensityd("image", np.array([1, 2]), torch.tensor([3, 4]), False, True),
                T.CropForegroundd(KEYS, "label"),
            ]
        ),
    ],
)
def test_a_chain_comes_back_from_its_config(make, device):
    chain = make()
    twin = round_trip(chain)
    assert twin.to_config() == chain.to_config()
    assert_same_runs(twin, chain, moved(pair((10, 12, 9)), device))


def test_a_config_holds_what_was_asked_for():
    assert T.Compose([T.RandFlipd("image", 0.5, lazy=False)]).to_config() == {
        "version": 1,
        "transforms": [{"_target_": "RandFlipd", "keys": ["image"], "prob": 0.5}],
    }


@pytest.mark.parametrize(
    "config",
    [
        [FLIP],
        {"version": 1, "transforms": [FLIP]},
        {"_target_": "monai.transforms.Compose", "transforms": [FLIP]},
        [FLIP | {"_target_": "monai.transforms.spatial.dictionary.FlipDict", "_desc_": "mirror"}],
        [FLIP | {"_target_": "voxaug.transforms.FlipD"}, {"_target_": "Any", "_disabled_": True}],
    ],
)
def test_the_spellings_of_bundles(config):
    assert_same_runs(voxaug.from_config(config), T.Compose(T.Flipd(KEYS, 1)), pair((3, 4)), [0])


@pytest.mark.parametrize("name", ["$torch.float", "torch.float32", "$np.float32", np.float32])
def test_a_dtype_is_read_by_its_name(name):
    chain = voxaug.from_config([{"_target_": "CastToType", "dtype": name}])
    assert chain(np.zeros(2, np.uint8)).dtype == np.float32


def test_a_bom_and_crlf_are_fine(tmp_path):
    path = tmp_path / "pipeline é.json"
    path.write_bytes(b"\xef\xbb\xbf" + (DATA / "btcv.json").read_bytes().replace(b"\n", b"\r\n"))
    assert (
        voxaug.from_config(path).to_config() == voxaug.from_config(DATA / "btcv.json").to_config()
    )


def test_a_transform_of_monais_may_be_named():
    entry = {"_target_": "SignalFillEmptyd", "keys": "image", "replacement": 1}
    chain = voxaug.from_config([FLIP, entry])
    assert type(chain.transforms[1]) is monai.transforms.SignalFillEmptyd
    assert chain.to_config()["transforms"][1] == entry


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ({"_target_": "Spaceingd"}, "no transform 'Spaceingd'; the nearest is 'Spacingd'"),
        ({"_target_": "randflipd"}, "the nearest is 'RandFlipd'"),
        (FLIP | {"spatial_axes": 0}, "argument 'spatial_axes'; the nearest is 'spatial_axis'"),
        ({"_target_": "Spacingd", "keys": "a"}, "pixdim"),
        (FLIP | {"spatial_axis": "x"}, "spatial_axis"),
        ({"keys": "a"}, "has no _target_"),
        ("Flipd", "expected an object"),
        ({"_target_": "os.system", "command": "true"}, "neither voxaug nor MONAI"),
        ({"_target_": "mine.Flipd", "keys": "a"}, "neither voxaug nor MONAI"),
        ({"_target_": "monai.transforms.apply_transform"}, "no transform 'apply_transform'"),
        ({"_target_": "monai.bundle.ConfigParser"}, "no transform 'ConfigParser'"),
        ({"_target_": "TorchVision", "name": "Lambda"}, "calls other code by name"),
        ({"_target_": "Lambdad", "keys": "a", "func": "$lambda x: x"}, "none is evaluated"),
        (FLIP | {"keys": ["@image_key"]}, "none is evaluated"),
        (FLIP | {"keys": {"_target_": "list"}}, "cannot be an object"),
        (FLIP | {"_mode_": "callable"}, "_mode_"),
        ({"_target_": "CastToType", "dtype": "$exit()"}, "element type"),
        ({"_target_": "Invertd", "keys": "a", "transform": "@pre"}, "one of the references"),
    ],
)
def test_a_bad_step_is_named_with_its_place(step, message, tmp_path):
    path = tmp_path / "bad.json"
    path.write_text(json.dumps([FLIP, {"_target_": "OneOf", "transforms": [FLIP, step]}]))
    with pytest.raises(
        voxaug.Error, match=r"bad.json: transforms\[1\].transforms\[1\]: "
    ) as caught:
        voxaug.from_config(path)
    assert message in str(caught.value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (b"", "not valid JSON"),
        (b"[\n{},\n]", "line 3"),
        (b"[]\0[", "zero byte"),
        ("[]".encode("utf-16"), "UTF-16"),
        (b"[" * 100_000, "nested more than 64"),
        (b'[{"_target_": "Flip", "lazy": true, "lazy": false}]', "'lazy' twice"),
        (b'{"version": 2, "transforms": []}', "version is 2"),
        (b'{"transforms": []}', "'version'"),
        (b'{"version": 1}', "list under 'transforms'"),
        (b'{"version": 1, "transforms": [], "lasy": true}', "the nearest is 'lazy'"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_named(text, message, tmp_path):
    (tmp_path / "bad.json").write_bytes(text)
    with pytest.raises(voxaug.Error, match=f"bad.json: .*{message}"):
        voxaug.from_config(tmp_path / "bad.json")


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"absent\.json"):
        voxaug.from_config(tmp_path / "absent.json")


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (abs, "cannot hold abs"),
        (T.Lambda(abs), "func: .* only plain data"),
        (T.CropForeground(select_fn=abs), "select_fn: .* only plain data"),
        (T.Flipd([0]), "keys of a file are strings"),
        (T.Flipd("@a"), "none is evaluated"),
        (type("Flip", (T.Flip,), {})(), "cannot hold Flip"),
    ],
)
def test_what_would_not_come_back_is_not_written(step, message):
    with pytest.raises(voxaug.Error, match=message):
        T.Compose([step]).to_config()


def test_a_reference_is_written_by_its_name():
    references = {"preprocessing": voxaug.from_config(DATA / "btcv_validation.json")}
    chain = voxaug.from_config(DATA / "btcv_postprocessing.json", references)
    assert chain.transforms[1].transform is references["preprocessing"]
    assert chain.to_config(references)["transforms"][1] == {
        "_target_": "Invertd",
        "keys": ["pred"],
        "transform": "@preprocessing",
        "orig_keys": "image",
        "nearest_interp": False,
    }


def test_a_key_that_is_not_ascii_survives_an_ascii_locale(tmp_path):
    steps = [{"_target_": "Flipd", "keys": ["b\u00e4r"]}]
    (tmp_path / "a.json").write_text(json.dumps(steps))
    code = (
        "import json, sys; sys.modules['monai'] = None; import voxaug\n"
        "print(json.dumps(voxaug.from_config('a.json').to_config()['transforms']))"
    )
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, env=ascii_only)
    assert json.loads(printed) == steps
