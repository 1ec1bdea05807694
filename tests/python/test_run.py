"""Programs that were written for MONAI give the same results under `voxaug run`."""

import json
import os
import pickle
import re
import subprocess
import sys
from pathlib import Path

import pytest

import processes
from parity import ARITHMETIC, assert_values
from voxaug.transforms._monai import is_older_than

PROGRAMS = Path(__file__).with_name("programs")
RUN = ["-m", "voxaug", "run"]
TORCHRUN = [
    "-m",
    "torch.distributed.run",
    "--standalone",
    "--local-addr=127.0.0.1",
    "--nproc-per-node=2",
]


def python(*arguments, **environment):
    paths = os.pathsep.join(filter(None, [str(PROGRAMS), os.environ.get("PYTHONPATH")]))
    environment = os.environ | {"PYTHONPATH": paths, "OMP_NUM_THREADS": "2"} | environment
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, env=environment)


@pytest.fixture
def compare(phantom_files, tmp_path, device):
    """Runs a program with and without voxaug, and gives the report. "OUTPUT" is its file."""

    def entries_of(name, start, program):
        output = tmp_path / f"{name}.pickle"
        arguments = [output if one == "OUTPUT" else one for one in program]
        result = python(*start, *arguments, SCANS=json.dumps(phantom_files))
        assert result.returncode == 0, result.stderr
        return pickle.loads(output.read_bytes()), result.stderr

    def compare(*program):
        theirs, silence = entries_of("theirs", [], program)
        ours, said = entries_of("ours", [*RUN, "--device", device], program)
        assert len(ours) == len(theirs) > 10
        for number, (one, other) in enumerate(zip(ours, theirs, strict=True)):
            (is_close, kind, value), (_, their_kind, expected) = one, other
            assert (kind, value.dtype) == (their_kind, expected.dtype)
            assert_values(value, expected, ARITHMETIC * is_close, f"entry {number}")
        assert "voxaug run" not in silence
        [report] = said.split("voxaug run:\n")[1:]
        return re.sub(r"\n {11}", " ", report)

    return compare


def natives_in(report):
    return set(re.search(r"Native +(.*)", report)[1].split(", "))


@pytest.mark.any_monai
def test_segmentation_with_validation_and_inversion(compare):
    report = compare(PROGRAMS / "segmentation.py", "OUTPUT")
    assert natives_in(report) >= {"LoadImaged", "Spacingd", "RandAffined", "Invertd", "SaveImaged"}
    assert "sliding_window_inference" in natives_in(report)
    assert re.findall(r"Foreign +(\w+),", report) == ["Activations"]
    assert "an input requires a gradient" in report
    assert "Loader" not in report
    assert re.search(r"filling caches .* s, making batches .* s, waiting for batches .* s", report)


def test_classification_from_jpeg(compare):
    report = compare(PROGRAMS / "classification.py", "OUTPUT")
    assert natives_in(report) >= {
        "LoadImage",
        "RandRotate",
        "RandZoom",
        "AsDiscrete",
        "RandSpatialCropd",
    }
    assert "LoadImage," not in report.partition("Foreign")[2]
    # The workers' calls count, the spawned one's too.
    assert re.search(r"SavitzkyGolaySmooth, .* in 42 call\(s\): only MONAI has it", report)
    assert re.search(r"SavitzkyGolaySmoothd, .* in 36 call\(s\): only MONAI has it", report)
    assert "kept its worker processes: a Pictures makes its items in a way of its own" in report


@pytest.mark.any_monai
def test_detection(compare):
    report = compare(PROGRAMS / "detection.py", "OUTPUT")
    assert natives_in(report) >= {"LoadImaged", "ClipBoxToImaged", "RandFlipBoxd"}
    older = ["RandCropBoxByPosNegLabeld"] * is_older_than("1.6")
    assert re.findall(r"Foreign +(\w+),", report) == older


@pytest.mark.parametrize("workers", [0, 2])
@pytest.mark.parametrize(
    ("name", "steps"),
    [
        (
            "bundle.json",
            "EnsureChannelFirstd NormalizeIntensityd RandSpatialCropd RandRotate90d RandFlipd",
        ),
        ("bundle.yaml", "LoadImaged Resized Invertd"),
    ],
)
def test_a_bundle(name, steps, workers, compare):
    pytest.importorskip("fire")
    options = ["--config_file", PROGRAMS / name, "--workers", workers, "--output", "OUTPUT"]
    report = compare("-m", "monai.bundle", "run", *options)
    assert natives_in(report) >= set(steps.split())
    assert "making batches" in report


def test_lightning(compare):
    assert "making batches" in compare(PROGRAMS / "with_lightning.py", "OUTPUT")


def test_two_ranks(compare):
    assert "making batches" in compare(*TORCHRUN, PROGRAMS / "two_ranks.py", "OUTPUT")


def test_a_program_has_its_own_arguments_imports_and_exit_status(tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import builtins; builtins.customised = True")
    (tmp_path / "script.py").write_text(
        "import sys\n"
        "print(__name__, sys.argv[1:], customised, {'numpy', 'voxaug'} & sys.modules.keys())\n"
        "sys.exit(3)\n"
    )
    result = python(*RUN, tmp_path / "script.py", "--device", "-m", PYTHONPATH=str(tmp_path))
    assert (result.returncode, result.stderr) == (3, "")
    assert result.stdout == "__main__ ['--device', '-m'] True set()\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "run needs a script"),
        (["absent.py"], "absent.py: there is no such file"),
        (["--device", "cuda:99", __file__], "--device cuda:99"),
    ],
)
def test_what_cannot_be_run_is_named(arguments, message):
    result = python(*RUN, *arguments)
    assert result.returncode == 1
    assert message in result.stderr


def test_install_swaps_the_programs_names_and_leaves_monai_its_own():
    code = """
        import pickle, monai, torch, voxaug, warnings
        theirs = monai.transforms.RandAxisFlipd("a", 1)
        stored = pickle.dumps([theirs, monai.data.Dataset([1])])
        voxaug.install()
        import voxaug.data as D, voxaug.transforms as T
        import monai.transforms.spatial.dictionary as deep
        from monai.data.dataset import CacheDataset
        assert monai.transforms.RandAxisFlipd is deep.RandAxisFlipD is T.RandAxisFlipd
        assert CacheDataset is monai.data.CacheDataset is D.CacheDataset
        assert monai.transforms.DetectEnvelope.__module__.startswith("monai.")

        for step, dataset in map(pickle.loads, [stored, pickle.dumps(pickle.loads(stored))]):
            assert type(step) is type(theirs) and isinstance(step, deep.RandAxisFlipd)
            assert type(dataset) is not D.Dataset and isinstance(dataset, monai.data.Dataset)
        assert issubclass(monai.apps.DecathlonDataset, CacheDataset)
        assert "voxaug" not in repr(monai.transforms.ForegroundMaskd("a").transform)

        @torch.compile(backend="eager", fullgraph=True)
        def is_tracked(x):
            return x + isinstance(x, monai.data.MetaTensor)
        assert is_tracked(torch.zeros(())) == 0

        # What voxaug alone would refuse goes on, and is told.
        sample = {"a": torch.ones(1, 4, 4), "b": torch.ones(1, 5, 5)}
        chain = monai.transforms.Compose([T.RandFlipd("a"), T.RandSpatialCropd(["a", "b"], 2)])
        with warnings.catch_warnings(record=True) as caught:
            assert chain(sample)["b"].shape == (1, 2, 2)
        assert T.SpatialPad(9, lazy=True)(monai.data.MetaTensor(sample["a"])).pending_operations
        print(*(one.message for one in caught))
    """
    assert re.search(
        r"RandSpatialCropd: .*MONAI's own RandSpatialCropd takes over", processes.run(code)
    )


def test_a_program_can_reach_into_monai_as_before():
    code = """
        if {installs}:
            import voxaug; voxaug.install()
        import pickle, torch, monai.transforms as mt
        image = {{"a": torch.arange(64.0).reshape(1, 8, 8)}}

        class Half(mt.Resized):
            def __init__(self, size):
                super().__init__("a", (size, size // 2))
                self.spatial_size = size
        print(Half(6)(image)["a"].shape)

        chain = mt.Compose([mt.CropForegroundd("a", "a")])
        print(chain(image)["a"].shape)
        usual = mt.CropForeground.compute_bounding_box
        halved = lambda self, img: [end // 2 for end in usual(self, img)]
        mt.CropForeground.compute_bounding_box = halved
        print(chain(image)["a"].shape)
        chain.transforms = list(chain.transforms)
        chain(image)
        chain.transforms.append(mt.SpatialPadd("a", 5))
        print(chain(image)["a"].shape)
        kinds = mt.Padd, mt.SpatialPad, mt.SpatialPadd
        print([isinstance(chain.transforms[1], kind) for kind in kinds])
        print(not {installs} or pickle.loads(pickle.dumps(mt)) is mt)
    """
    assert processes.run(code.format(installs=True)) == processes.run(code.format(installs=False))
