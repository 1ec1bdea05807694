"""Pipeline files in YAML."""

import json
from pathlib import Path

import pytest
import yaml

import voxaug

DATA = Path(__file__).parents[2] / "data"


def chain_of(text, folder, encoding="utf-8"):
    (folder / "a.yaml").write_text(text, encoding)
    return voxaug.from_config(folder / "a.yaml")


@pytest.mark.parametrize("name", ["btcv.json", "brats.json", "luna16_train.json"])
def test_yaml_gives_the_chain_that_json_gives(name, tmp_path):
    text = yaml.safe_dump(json.loads((DATA / name).read_text()))
    assert chain_of(text, tmp_path).to_config() == voxaug.from_config(DATA / name).to_config()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_yaml_as_people_write_it(encoding, tmp_path):
    text = """\
# Noise.\r
- &noise {_target_: RandGaussianNoised, keys: [crâne], std: 1e-3}\r
- {<<: *noise, std: 2.5e2}\r
- {_target_: ThresholdIntensityd, keys: crâne, threshold: -.inf}\r
"""
    first, second, third = chain_of(text, tmp_path, encoding).transforms
    assert (first.keys, first.std, second.std) == (("crâne",), 1e-3, 250)
    assert third.threshold == -float("inf")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("- {_target_: Flipd, keys: a", "not valid YAML: .*line 1"),
        ("- {_target_: Flipd, keys: a, keys: b}", "'keys' comes twice"),
        ("- !!python/object/apply:builtins.print [a]", "not valid YAML: .*python/object"),
        ("- {_target_: Flipd, keys: 2020-01-02}", "only plain data"),
        ("- {_target_: Flipd, keys: a, spatial_axes: 0}", "the nearest is 'spatial_axis'"),
        ("&a [*a]", "aliases expand"),
        (
            "\n".join(["- &a0 [1]", *(f"- &a{k + 1} [*a{k}, *a{k}]" for k in range(40))]),
            "aliases expand",
        ),
        ("[" * 5000, "not valid YAML"),
        ("#" * (1 << 21), "at most 1048576 bytes"),
        ("preprocessing: {_target_: Compose}", "bundle's config is code"),
    ],
    ids=range(10),
)
def test_bad_yaml_is_refused_with_its_cause(text, cause, tmp_path):
    with pytest.raises(voxaug.Error, match=rf"a\.yaml: .*{cause}"):
        chain_of(text, tmp_path)
