"""What the transforms' schemas give: classes, documentation and types."""

import inspect
import os
import pydoc
import re
import subprocess
import sys
from pathlib import Path

import pytest

import voxaug.transforms as T
from reference import families
from test_docs_samples import PAGES, samples_of
from voxaug.transforms._docstrings import parts_of
from voxaug.transforms._schemas import SCHEMAS, schema_of

ROOT = Path(__file__).resolve().parents[2]

ACCEPTED = """
from pathlib import Path
import numpy as np

def chain(mode: str, size: tuple[int, ...], keys: list[str]) -> T.Compose:
    modes = ("bilinear", "nearest")
    return T.Compose([
        T.LoadImageD(keys, reader="ITKReader", dtype=np.float32, image_only=True),
        T.Spacingd(keys, pixdim=np.array([1.5, 1.5, 2]), mode=modes, dtype=None),
        T.RandAffined(keys, size, rotate_range=[(0, 1), None, np.pi], mode=[3, mode]),
        T.SpatialCropd((1, 2), roi_slices=[slice(2), slice(None)]),
        T.SpatialCropd("image", roi_center="centre", roi_size=range(3)),
        T.NormalizeIntensityDict("image", subtrahend=[1, 2], divisor=np.float32(2)),
        T.CropForegroundd(keys, "image", select_fn=lambda x: x > 1, margin=np.int64(1)),
        T.ForegroundMaskd("image", whatever_monai_takes=1),
        T.Lambdad(keys, [abs, np.sqrt], overwrite=(True, "root")),
        T.SaveImaged("image", output_dir=Path("out"), output_dtype="uint8"),
    ])

steps = [T.Flipd("a"), T.Lambdad("a", abs)]
random_steps = [T.OneOf(steps), T.RandGaussianNoised("a")]
T.Compose(random_steps)
step = T.RandZoom(prob=1).set_random_state(0)
step.prob += 0.1
step.inverse(step(np.ones((1, 4, 4)), mode="area", randomize=False))
T.CropForeground().compute_bounding_box(np.ones((1, 4, 4)))
"""
REJECTED = [
    'T.RandFlipd("a", porb=0.5)',
    'T.RandFlipD("a", prob="often")',
    'T.RandFlipd("a", spatial_axis=0.5)',
    'T.RandFlip(keys="a")',
    'T.Spacingd("a")',
    'T.Spacingd("a", pixdim=["1mm"])',
    'T.Spacingd("a", 1, mode=0.5)',
    'T.CastToTyped("a", dtype=32)',
    'T.ToDeviced("a", device=["cuda"])',
    'T.CropForegroundd("a", "a", select_fn="positive")',
    'T.Lambdad("a", func=3)',
    'T.Zoom(2)(None, align_corners="yes")',
    'T.RandFlipd("a").prob = "often"',
]


def test_every_transform_of_the_headers_is_in_its_familys_list():
    assert {schema_of(name) is not None for row in families().values() for name in row} == {True}
    assert sum(map(len, families().values())) == len(SCHEMAS)


def test_every_argument_has_a_line_of_documentation():
    for kind in {getattr(T, name) for name in T.NATIVE}:
        summary, arguments, _ = parts_of(kind.__doc__)
        assert summary.endswith("."), kind
        assert list(arguments) == list(inspect.signature(kind).parameters), kind


def test_help_shows_them_with_their_units():
    shown = pydoc.render_doc(T.RandAffined, renderer=pydoc.plaintext)
    assert all(f" {name}: " in shown for name in inspect.signature(T.RandAffined).parameters)
    assert "rotate_range: in radians" in shown


@pytest.fixture(scope="module")
def type_errors(tmp_path_factory):
    """What one run of mypy says of each of several users' programs."""
    folder = tmp_path_factory.mktemp("typed")
    examples = [
        f"T.{name}d({', '.join(f'{key}={value!r}' for key, value in schema.example.items())})"
        for name, schema in SCHEMAS.items()
        if f"{name}d" in T.NATIVE and name != "Invert"
    ]
    programs = {"accepted": [ACCEPTED], "rejected": REJECTED, "schemas": examples}
    programs |= {re.sub(r"\W", "_", f"page_{page}"): samples_of(page, "python") for page in PAGES}
    for name, lines in programs.items():
        # A how-to page has its own imports, and its T may be MONAI's.
        imports = "" if name.startswith("page_how_to") else "import voxaug, voxaug.transforms as T"
        text = "\n".join([imports, *lines])
        (folder / f"{name}.py").write_text(text.replace("[...]", "[]"))
    files = [
        *folder.glob("*.py"),
        *ROOT.glob("examples/*.py"),
        ROOT / "tests/python/typed_program.py",
    ]
    # The manual's samples take some names for granted.
    options = [
        "--follow-imports=silent",
        "--check-untyped-defs",
        "--disable-error-code=name-defined",
        "--disable-error-code=has-type",
    ]
    (folder / "mypy.ini").write_text(
        "[mypy]\nignore_missing_imports = True\n"
        "[mypy-torch.*,torchvision.*,monai.*,cupy.*,ml_dtypes.*,tqdm.*,itk.*,SimpleITK.*]\n"
        "follow_imports = skip\n"
    )
    result = subprocess.run(
        [sys.executable, "-m", "mypy", "--cache-dir", os.devnull, *options, *files],
        cwd=folder,
        env=os.environ | {"MYPYPATH": str(Path(T.__file__).parents[2]), "PYTHONPATH": ""},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 1, result.stdout + result.stderr
    return re.findall(r"^(\S+):(\d+): error: (.*)", result.stdout, re.MULTILINE)


def test_mypy_rejects_wrong_names_and_types_and_nothing_else(type_errors):
    assert [error for error in type_errors if error[0] != "rejected.py"] == []
    assert {int(line) - 2 for _, line, _ in type_errors} == set(range(len(REJECTED)))
