"""`voxaug check` and `voxaug preview` on a chain in Python, or in a bundle's config."""

import json
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import monai.transforms
import pytest
import yaml

import voxaug
import voxaug.transforms as T
from command_line import refusal, run, step, succeed, with_numpy_alone, write_pipeline
from test_command_check import BOTH, CROP, LOAD, break_in_monai, names_with, table

BOTH_LIBRARIES = pytest.mark.parametrize("library", ["monai", "voxaug"])
TRACE = "$open('ran', 'w').close()"

STEPS = [
    LOAD,
    step("Spacingd", pixdim=[3, 3, 4], mode=BOTH),
    CROP,
    step("RandRotated", range_x=1, prob=0.7, mode=BOTH),
]
SAME_STEPS = """[
    T.LoadImaged(keys, ensure_channel_first=True),
    T.Spacingd(keys, (3, 3, 4), False, ("bilinear", "nearest")),
    T.RandCropByPosNegLabeld(keys, "label", 12, num_samples=2),
    T.RandRotated(keys, 1, prob=0.7, mode=("bilinear", "nearest")),
]"""


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    """What a test imports from there is forgotten after it."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    yield
    for name in ("chains_of_mine", "project", "project.chains", "scripts", "scripts.steps"):
        sys.modules.pop(name, None)


@pytest.fixture
def case(phantom_files):
    return list(phantom_files[0].values())


@pytest.fixture
def check(case):
    return lambda *arguments: table(run("check", *arguments, *case, "--repeats", 1))


@pytest.fixture
def sheet(case):
    def draw(*arguments):
        succeed("preview", *arguments, *case, "--seed", 5, "--count", 3)
        return Path("preview.png").read_bytes()

    return draw


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)
    return path


def program(*parts, library="monai", path="chains_of_mine.py"):
    head = f"import numpy as np, {library}.transforms as T\nkeys = ['image', 'label']"
    return write(path, "\n".join([head, *map(dedent, parts)])) + ":chain"


def config(content, path="config.json"):
    return write(path, json.dumps(content) if path.endswith("json") else yaml.safe_dump(content))


def compose(*steps):
    return {"_target_": "Compose", "transforms": list(steps)}


def failure(*arguments):
    """The error that follows the notice."""
    outcome = run(*arguments)
    notice, error = outcome.err.splitlines()
    assert (outcome.status, notice[:16]) == (1, "Running the code")
    return error


@BOTH_LIBRARIES
@pytest.mark.parametrize(
    "code",
    [
        f"chain = T.Compose({SAME_STEPS})",
        f"chain = {SAME_STEPS}",
        f"def chain(lazy=False): return T.Compose({SAME_STEPS}, lazy=lazy)",
        f"class chain(T.Compose):\n  def __init__(self): super().__init__({SAME_STEPS})",
        f"import copy\nchain = copy.deepcopy(T.Compose({SAME_STEPS}))",
    ],
    ids=["Compose", "list", "function", "subclass", "copy"],
)
def test_a_chain_in_python_gives_the_sheet_of_its_file(code, library, sheet, tmp_path):
    assert sheet(program(code, library=library)) == sheet(write_pipeline(tmp_path, *STEPS))


def test_a_module_is_found_in_the_working_folder(sheet, tmp_path):
    program(f"class Recipes: train = {SAME_STEPS}", path="project/chains.py")
    assert sheet("project.chains:Recipes.train") == sheet(write_pipeline(tmp_path, *STEPS))


@BOTH_LIBRARIES
def test_each_side_has_its_own_classes(library, check, monkeypatch):
    break_in_monai(monkeypatch, "Flip", lambda image: image * 2)
    code = "chain = [T.Transposed(keys, (0, 2, 1, 3)), T.RandFlipd(keys, 1e-9)]"
    status, rows = check(program(code, library=library))
    assert (status, names_with("DIFFERS", rows)) == (1, ["RandFlipd"])


@BOTH_LIBRARIES
def test_arguments_of_any_kind_and_steps_of_ones_own(library, check):
    code = """
        import random, torch
        from monai.transforms import MapTransform, Randomizable
        from monai.utils import GridSampleMode as Mode

        class Jitterd(Randomizable, MapTransform):
            def __call__(self, data):
                return data | {key: data[key] + self.R.rand() for key in self.keys}

        class Mirrord(T.RandFlipd):
            def __init__(self):
                super().__init__(keys, prob=0.5, spatial_axis=1)

        def brighten(data):
            data["image"] += np.random.rand() + random.random() + torch.rand(())
            return data | {"handle": object()}

        chain = T.Compose([
            T.LoadImaged(iter(keys), ensure_channel_first=True, dtype=np.float32),
            T.CropForegroundd(keys, "image", select_fn=lambda x: x > -500),
            T.Compose([T.Spacingd(keys, np.array([3, 3, 4]), mode=[Mode.BILINEAR, Mode.NEAREST])]),
            T.SpatialCropd(keys, roi_slices=[slice(1, 20)]),
            T.RandLambdad("image", lambda x: x / 2, prob=0.5),
            T.OneOf([Jitterd("image"), Mirrord()], [1, 3]),
            T.SomeOf([T.Flipd(keys), T.Lambda(dict)], num_transforms=1),
            brighten,
            T.CastToTyped(keys, (torch.float32, np.uint8)),
        ])
    """
    status, rows = check(program(code, library=library))
    assert status == 0, rows
    assert len(rows) == 14
    assert {row[0]: row[1] for row in rows if row[1] != "yes"} == {
        **dict.fromkeys(["OneOf", "Jitterd", "Mirrord", "Lambda", "brighten"], "no"),
        **dict.fromkeys(["SomeOf", "Whole chain"], "partly"),
    }


@BOTH_LIBRARIES
def test_what_is_assigned_later_counts(library, sheet, tmp_path):
    code = """
        chain = T.Compose([T.RandRotated(keys, 1, prob=0, mode=modes)])
        modes.reverse()
        chain.transforms[0].prob = 1.0
        chain.transforms += (T.Flipd(keys, 1),)
    """
    steps = [step("RandRotated", range_x=1, prob=1, mode=BOTH), step("Flipd", spatial_axis=1)]
    expected = sheet(write_pipeline(tmp_path, *steps))
    assert sheet(program(f"modes = {BOTH}", code, library=library)) == expected


@pytest.mark.parametrize(
    "loader",
    [
        "class Mine(T.LoadImaged): ...\nchain = [Mine(keys), T.Lambdad(keys, lambda x: x[None])]",
        """
        class LoadMine:
            keys = keys
            def __call__(self, data):
                data.update(T.LoadImaged(keys, ensure_channel_first=True)(data))
                return data
        chain = [LoadMine()]
        """,
    ],
    ids=["subclass", "by name"],
)
def test_a_loader_of_ones_own_gets_the_paths(loader, sheet, tmp_path):
    ours = sheet(program(loader, "chain += [T.RandFlipd(keys, 0.5)]"))
    assert ours == sheet(write_pipeline(tmp_path, step("RandFlipd", prob=0.5)))


def test_the_notice_comes_first_and_the_script_sees_no_arguments(case):
    code = "import sys\nprint(sys.argv, __name__, file=sys.stderr)\nchain = []"
    before = T.Flipd.__init__, monai.transforms.Flipd.__init__, sys.argv
    assert run("preview", program(code), *case).err.splitlines() == [
        "Running the code of chains_of_mine.py to get chain.",
        "['chains_of_mine.py'] chains_of_mine",
    ]
    assert (T.Flipd.__init__, monai.transforms.Flipd.__init__, sys.argv) == before


def test_our_classes_need_no_monai(case, sheet):
    def alone(pipeline):
        arguments = with_numpy_alone("preview", pipeline, *case, "--seed", 5, "--count", 3)
        return subprocess.run(arguments, capture_output=True, text=True)

    chain = program(f"chain = T.Compose([*{SAME_STEPS}, lambda data: data])", library="voxaug")
    assert alone(chain).returncode == 0
    assert Path("preview.png").read_bytes() == sheet(chain)
    assert "needs MONAI" in alone(config({"preprocessing": STEPS})).stderr


def test_a_step_that_monai_runs_for_us_is_not_native(check, tmp_path):
    load = LOAD | {"reader": ["ITKReader", "NibabelReader"]}
    _, rows = check(write_pipeline(tmp_path, load, step("Flipd")))
    assert [row[1] for row in rows] == ["no", "yes", "partly"]


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("1 / 0", "ZeroDivisionError: division by zero (chains_of_mine.py, line 3)"),
        ("def chain():\n  T.Spacingd(keys)", "'pixdim' (chains_of_mine.py, line 4)"),
        ("chain = = 1", "SyntaxError: invalid syntax (chains_of_mine.py, line 3)"),
        ("import absent", "No module named 'absent'"),
        ("raise SystemExit(0)", "SystemExit: 0 (chains_of_mine.py, line 3)"),
        ("train = val = T.Compose()", "it has no 'chain'; its chains are train, val"),
        ("def chain(size): ...", "without arguments: missing a required argument: 'size'"),
        ("chain = T.Flipd(keys)", "expected a Compose or a list of steps, got Flipd"),
        ("chain = T.Compose(), T.Compose()", "expected one chain, got a tuple of 2"),
        ("chain = [None]", "transforms[0]: a step must be callable"),
        ("class chain(T.Compose):\n  def __call__(self, data): ...", "has its own __call__"),
        ("chain = [T.OneOf([T.Flip()])]", "[0].transforms[0]: the command needs dictionary steps"),
        ("chain = [T.SpatialPad(9)]", "such as SpatialPadd"),
        ("def half(data): data['ct']\nchain = [half]", "half: KeyError: 'ct'"),
    ],
)
def test_a_fault_of_the_code_is_named(code, message, case):
    assert message in failure("preview", program(code), *case)


def test_a_chain_that_is_not_named_rightly(case):
    chain = program("chain = []")
    assert "name the chain in it" in refusal("check", "chains_of_mine.py", *case)
    assert "absent.py: there is no such file" in refusal("check", "absent.py:chain", *case)
    assert "--id is for a bundle's config" in refusal("check", chain, *case, "--id", "chain")
    assert "No module named 'absent'" in failure("check", "absent:chain", *case)


@pytest.mark.parametrize("suffix", ["json", "yaml"])
def test_a_bundle(suffix, check, sheet, case, tmp_path):
    write("bundle/scripts/__init__.py", "")
    write("bundle/scripts/steps.py", "class Keep:\n  def __call__(self, data): return data")
    config({"patch": 12}, "bundle/configs/metadata.json")
    content = {
        "imports": ["$import math"],
        "keys": ["image", "label"],
        "raw": False,
        "network": TRACE,
        "train": {
            "fixed": [
                LOAD | {"_target_": "monai.transforms.LoadImaged", "dtype": "$np.float32"},
                step("Spacingd", "@keys", pixdim="$[3, 3, math.sqrt(16)]", mode=BOTH),
                step("Flipd", _disabled_="$not @raw"),
                {"_target_": "scripts.steps.Keep"},
            ],
            "random": [
                CROP | {"spatial_size": "@_meta_#patch"},
                STEPS[3] | {"_target_": "voxaug.transforms.RandRotated"},
            ],
            "preprocessing": {"_target_": "Compose", "transforms": "$@train#fixed + @train#random"},
            "dataset": {"_target_": "Dataset", "data": TRACE, "transform": "@train#preprocessing"},
        },
        "validate": {"preprocessing": {"_target_": "Compose", "transforms": "%train#fixed"}},
    }
    path = config(content, f"bundle/configs/train.{suffix}")
    notice = f"Running the code of {path} to get train#preprocessing.\n"
    assert run("preview", path, *case).err == notice
    assert sheet(path) == sheet(write_pipeline(tmp_path, *STEPS))
    status, rows = check(path, "--id", "validate::preprocessing")
    assert status == 0
    assert [row[:2] for row in rows[:-1]] == [
        ["LoadImaged", "yes"],
        ["Spacingd", "yes"],
        ["Keep", "no"],
    ]
    assert not Path("ran").exists()


def test_the_chains_of_a_config_are_listed_before_any_code_runs(case):
    handlers = [{"_target_": "StatsHandler"}]
    path = config({"a": {"b": compose(LOAD), "c": handlers}, "d": [LOAD], "e": TRACE})
    assert refusal("check", path, *case).endswith("name a chain with --id: a#b, d")
    assert "no id 'a#x'; name a chain" in refusal("check", path, *case, "--id", "a#x")


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        (step("Spaceingd"), "Cannot locate class or function path: 'Spaceingd'"),
        (step("Spacingd"), "Spacingd': TypeError: Spacingd.__init__() missing 1 required"),
        (step("Flipd", "@absent"), "`@absent` is not defined"),
        (step("Flipd", "$1 / 0"), "'$1 / 0': ZeroDivisionError"),
        ({"_target_": "scripts.steps.Keep"}, "NameError: name 'oops' is not defined ("),
        ({"_target_": "Flip"}, "config.json#preprocessing: transforms[0]: the command needs"),
    ],
)
def test_a_fault_of_the_config_is_named(entry, message, case):
    write("scripts/__init__.py", "")
    write("scripts/steps.py", "oops")
    assert message in failure("check", config({"preprocessing": compose(entry)}), *case)


def test_a_config_that_cannot_be_read(case):
    assert "bad.yaml: not valid YAML" in refusal("check", write("bad.yaml", "a: [1"), *case)


@pytest.mark.parametrize(
    "text",
    [
        json.dumps([step("Flipd", TRACE)]),
        json.dumps({"version": 1, "transforms": [step("Flipd", TRACE)]}),
        json.dumps({"version": 1, "preprocessing": TRACE}),
        json.dumps({"transforms": [], "preprocessing": TRACE}),
        json.dumps(compose({"_target_": "scripts.steps.Keep"})),
        '{"version": 1, "transforms": [],}',
    ],
)
def test_a_faulty_pipeline_file_is_not_taken_for_a_bundle(text, case):
    with pytest.raises(voxaug.Error) as caught:
        voxaug.from_config(write("pipeline.json", text))
    assert "bundle" not in str(caught.value)
    assert refusal("preview", "pipeline.json", *case) == f"error: {caught.value}"
    assert not Path("ran").exists()


def test_an_id_makes_any_file_a_config(sheet, tmp_path):
    path = config({"version": "$1 + 1", "transforms": STEPS})
    assert sheet(path, "--id", "transforms") == sheet(write_pipeline(tmp_path, *STEPS))


@pytest.mark.parametrize("name", ["config.json", "config.yml"])
def test_nothing_else_runs_code(name, case):
    content = {"preprocessing": TRACE}
    path = config(content, name)
    for source in (path, content):
        with pytest.raises(
            voxaug.Error, match="bundle's config is code, which only `voxaug check`"
        ):
            voxaug.from_config(source)
    config({"training": [{"image": case[0], "label": case[1]}]}, "data/dataset.json")
    assert "bundle's config is code" in refusal("prepare", path, "data", "out")
    assert "chain" in refusal("prepare", program(TRACE[1:]), "data", "out")
    assert not Path("ran").exists()
