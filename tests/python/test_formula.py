"""The Formula step: recording, draws, other keys, storage and refusals."""

import copy
import math
import pickle
import re

import numpy as np
import pytest
import torch

import voxaug
import voxaug.formula as F
import voxaug.transforms as T


@pytest.fixture
def sample(device):
    random = np.random.default_rng(0)
    image = torch.from_numpy(random.standard_normal((2, 6, 7, 8)).astype(np.float32))
    return {"image": image.to(device), "label": (image[:1] > 0).to(device, torch.uint8)}


def gain_step(**options):
    return T.Formulad(
        "image", lambda x, gain: (x * gain).clip(0, x.max()), draws={"gain": (0.9, 1.1)}, **options
    )


def test_the_function_is_called_once(sample):
    calls = []
    step = T.Formula(lambda x: calls.append(x) or x * x)
    for _ in range(2):
        assert torch.equal(step(sample["image"]), sample["image"] ** 2)
    assert len(calls) == 1
    assert step.formula == "x * x"


@pytest.mark.parametrize(
    ("function", "text"),
    [
        (np.exp, "exp(x)"),
        (F.sigmoid, "sigmoid(x)"),
        (lambda x: np.where(x > 0, x, np.float32(0.5) * x), "where(x > 0, x, 0.5 * x)"),
        (lambda x: np.clip(x, None, 2) + np.clip(x, min=0, max=1), "minimum(x, 2) + clip(x, 0, 1)"),
        (lambda x: (x - np.mean(x)) / np.std(x, ddof=1), "(x - mean(x)) / sample_std(x)"),
        (lambda x: np.logical_not(abs(x)), "~bool(abs(x))"),
        (lambda x: round(x).astype(torch.int16) % 2, "int16(round(x)) % 2"),
        (lambda x, k=3: 2 ** (1 - x) // k, "2 ** (1 - x) // 3"),
        (lambda x: x.max(channel_wise=True) * math.inf, "channel_max(x) * inf"),
        ("y = x.abs(); y / y.max()", "_1 = abs(x); _1 / max(_1)"),
    ],
)
def test_what_is_recorded(function, text):
    assert T.Formula(function).formula == text


def test_the_module_has_numpys_functions_under_their_names():
    x = F.key("a")
    for name in set(F.__all__) - {"Expression", "key", "sigmoid"}:
        operands = [x, 1, 2][: {"where": 3, "clip": 3, "minimum": 2, "maximum": 2}.get(name, 1)]
        text = str(getattr(F, name)(*operands))
        assert text.startswith(f"{name}(")
        assert text == str(getattr(np, name)(*operands))


def test_each_patch_has_its_own_seeded_and_logged_draw(sample):
    def batch():
        chain = T.Compose([gain_step(prob=0.7)]).set_random_state(5)
        return [chain(sample | {"_draws": []}) for _ in range(12)]

    x = sample["image"]
    gains = []
    for result, again in zip(batch(), batch(), strict=True):
        assert torch.equal(result["image"], again["image"])
        gains += [draw["gain"] for draw in result["_draws"]]
        expected = (x * gains[-1]).clip(0, x.max()) if result["_draws"] else x
        assert torch.equal(result["image"], expected)
    assert 3 < len(set(gains)) < 12
    assert all(0.9 <= gain <= 1.1 for gain in gains)


def test_keys_share_a_draw_for_each_channel(sample):
    step = T.Formulad(["a", "b"], "x * k", draws={"k": (1, 2)}, channel_wise=True)
    result = step({"a": sample["image"], "b": sample["image"], "_draws": []})
    factors = torch.tensor(result["_draws"][0]["k"]).to(sample["image"])
    assert factors[0] != factors[1]
    assert torch.equal(result["a"], sample["image"] * factors[:, None, None, None])
    assert torch.equal(result["a"], result["b"])


@pytest.mark.parametrize("keys", [["image", "label"], ["label", "image"]])
def test_draws_for_each_channel_need_keys_with_as_many_channels(keys, sample):
    step = T.Formulad(keys, "x * k", draws={"k": (1, 2)}, channel_wise=True)
    with pytest.raises(voxaug.Error, match=f"key '{keys[1]}'.*as many channels as key '{keys[0]}'"):
        step(sample)


@pytest.mark.parametrize("each", [False, True])
def test_comparisons_of_draws_add_up_as_pythons_bools_do(each, sample):
    step = T.Formula("x + ((k > 0) + (k > 0.5))", draws={"k": (1, 2)}, channel_wise=each)
    assert torch.equal(step(sample["image"]), sample["image"] + 2)


def test_all_keys_see_an_operand_as_it_was_before_the_step(sample):
    result = T.Formulad(["label", "image"], lambda x: x + F.key("label"))(sample)
    assert torch.equal(result["label"], 2 * sample["label"])
    assert torch.equal(result["image"], sample["image"] + sample["label"])


def test_a_copy_of_another_key_has_its_own_memory(sample):
    result = T.Formulad("label", "key('other')")(sample | {"other": sample["label"]})
    assert result["label"].data_ptr() != result["other"].data_ptr()


def test_an_operand_that_does_not_fit_is_an_error(sample):
    step = T.Formulad("image", lambda x: x * F.key("label"))
    with pytest.raises(voxaug.Error, match=r"key 'image'.*'label' has the shape \(1, 3, 7, 8\)"):
        step(sample | {"label": sample["label"][:, :3]})
    with pytest.raises(KeyError, match="label"):
        step({"image": sample["image"]})
    with pytest.raises(TypeError, match=r"key 'label'.*expected an array"):
        step(sample | {"label": "a.nii"})


def test_an_operand_on_another_grid_draws_a_warning():
    images = {
        key: voxaug.Image(np.ones((1, 4, 4, 4), np.float32), np.diag([sign, 1, 1, 1.0]))
        for key, sign in (("image", 1), ("label", -1))
    }
    with pytest.warns(UserWarning, match="different grids"):
        T.Formulad("image", "x * key('label')")(images)


@pytest.mark.parametrize(
    ("text", "more"), [("clip(x * 1.1, 0, 1)", 0), ("where(x > 0, exp(x), x * x)", 2)]
)
def test_patches_share_the_launches_of_a_formula(text, more, sample):
    def launches(*steps):
        chain = T.Compose([T.RandSpatialCropSamplesd(["image", "label"], 4, 4), *steps])
        return int(re.findall(r"launches: (\d+)", chain.explain(sample))[-1])

    assert launches(T.Formulad("image", text)) == launches() + more


def test_a_long_formula_runs_and_reads_back(sample):
    def iterate(x):
        for _ in range(600):
            x = x * x * 0.25 - 0.5
        return x

    step = pickle.loads(pickle.dumps(T.Formula(iterate)))
    x = sample["image"].clip(-1, 1)
    assert torch.equal(step(x), iterate(x))


def test_a_lambda_survives_pickles_and_files(sample, tmp_path):
    chain = T.Compose([gain_step()]).set_random_state(1)
    assert pickle.dumps(gain_step().set_random_state(1)) == pickle.dumps(
        gain_step().set_random_state(1)
    )
    [entry] = chain.to_config()["transforms"]
    assert entry["formula"] == "clip(x * gain, 0, max(x))"
    copies = [pickle.loads(pickle.dumps(chain)), copy.deepcopy(chain)]
    copies.append(voxaug.from_config(chain.to_config()).set_random_state(1))
    expected = chain(sample)["image"]
    for other in copies:
        assert torch.equal(other(sample)["image"], expected)


def test_the_cache_tells_two_formulas_apart(tmp_path):
    voxaug.save(tmp_path / "a.nii", np.ones((4, 4, 4), np.float32), np.eye(4))
    for factor in (2, 3, 2):
        steps = [T.LoadImaged("image"), T.Formulad("image", lambda x, k=factor: x * k)]
        cases = [{"image": tmp_path / "a.nii"}]
        [batch] = voxaug.Loader(cases, T.Compose(steps), cache_dir=tmp_path / "cache")
        assert (batch["image"] == factor).all()
    assert len({path.name.split(".")[0] for path in (tmp_path / "cache").iterdir()}) == 2


def test_the_loader_sees_an_edit_of_a_cached_formula(device):
    step = T.Formulad("image", "x + 1")
    loader = voxaug.Loader([{"image": np.zeros((1, 2, 2), np.float32)}], step, device=device)
    assert next(iter(loader))["image"].max() == 1
    step.formula = lambda x: x + 2
    assert next(iter(loader))["image"].max() == 2
    step.prob = 0.5
    with pytest.raises(voxaug.Error, match="has been made random"):
        next(iter(loader))


def add_in_place(x):
    x += 1
    return x


def assign(x):
    x[x < 0] = 0
    return x


@pytest.mark.parametrize(
    ("formula", "advice"),
    [
        (lambda x: x if x > 0 else 0, r"where\(condition, a, b\)"),
        (lambda x: 0 < x < 1, r"\(a < x\) & \(x < b\)"),
        (lambda x: max(x, 0), r"maximum\(a, b\)"),
        (lambda x: x[0], "cannot index"),
        (assign, "cannot index"),
        (add_in_place, "in place"),
        (lambda x: (x / 2) & 1, "needs bools or integers"),
        (lambda x: ~np.sqrt(x), "needs bools or integers"),
        (lambda x: x.mean() ^ F.key("label"), "needs bools or integers"),
        (lambda x: (x > 0) - (x > 1), "bools have no '-'"),
        (lambda x: x.astype("uint8") + 300, "300 does not fit uint8"),
        ("x / 2**64", "beyond 63 bits"),
        ("x * (4294967296 * 4294967296)", "beyond 63 bits"),
        ("x + 1 // 0", "divides by zero"),
        (lambda x: math.exp(x), r"voxaug\.formula\.exp"),
        (lambda x: torch.exp(x), "cannot call torch"),
        (lambda x: x.exp(), r"voxaug\.formula\.exp\(x\)"),
        (lambda x: x.shape, "has no 'shape'"),
        (lambda x: np.median(x), r"no numpy\.median"),
        (lambda x: np.arctan(x), "no function 'arctan'"),
        (lambda x: x.mean(axis=(1, 2)), "channel_wise=True"),
        (lambda x: x + np.ones(3), r"key\(name\)"),
        (lambda x: x + torch.ones(3), r"key\(name\)"),
        (lambda x: None, "got NoneType"),
        (lambda x, mask: x * mask, r"unknown name 'mask'.*key\('mask'\)"),
        (lambda x, unused: x, "does not use its parameter 'unused'"),
        (3, "expected a function"),
        ("__import__('os').system('true')", "expected a number, a name"),
        ("x if x else 0", r"where\(condition"),
        ("0 < x < 1", "chain comparisons"),
        ("max(x, 0)", "minimum and maximum take two"),
        ("y = x + 1; x", "does not use it"),
        ("x +", "at character 4"),
        ("key('a", "a key in quotes"),
        ("x + 99999999999999999999", "fits 64 bits"),
        pytest.param("(" * 9999 + "x", "at most 100 deep", id="deep"),
        pytest.param("-" * 9999 + "x", "at most 100 deep", id="signs"),
        pytest.param("x" + "+1" * 9999, "at most 4096", id="many"),
        pytest.param(" " * 2**20 + "x", "at most 131072 bytes", id="long"),
    ],
)
def test_a_formula_is_refused_when_the_step_is_made(formula, advice):
    with pytest.raises(voxaug.Error, match=f"Formulad.*{advice}"):
        T.Formulad("image", formula)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"formula": "x", "draws": {"gain": (0, 1)}}, "does not use the draw 'gain'"),
        ({"formula": "x * a", "draws": {"a": 1}}, "needs two numbers"),
        ({"formula": "x * a", "draws": {"a": (0, math.inf)}}, "finite"),
        ({"formula": "x", "channel_wise": True}, "needs draws"),
        ({"formula": "key('a')"}, "use Formulad"),
    ],
)
def test_arguments_that_do_not_go_together_are_refused(options, message):
    with pytest.raises(voxaug.Error, match=message):
        T.Formula(**options)
