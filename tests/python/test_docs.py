"""The manual keeps up with the code."""

import re
import runpy
from pathlib import Path

import voxaug.transforms as T
from parity import assert_same, quietly
from reference import generated

ROOT = Path(__file__).resolve().parents[2]


def test_the_gallery_is_what_its_script_writes(tmp_path):
    runpy.run_path(str(ROOT / "scripts" / "gallery.py"))["main"](tmp_path)
    assert (tmp_path / "gallery.md").read_text() == (ROOT / "docs" / "gallery.md").read_text()
    assert {path.name for path in (tmp_path / "gallery").iterdir()} == {
        path.name for path in (ROOT / "docs" / "gallery").iterdir()
    }


def test_the_public_names_and_signatures_are_those_of_the_reference_and_the_stubs():
    """What a release has on that page may be added to, but never removed or changed."""
    for path, text in generated().items():
        assert text == path.read_text(), "run scripts/reference.py"


def test_every_transform_is_listed():
    listed = set(re.findall(r"`(\w+)`", (ROOT / "docs" / "transforms.md").read_text()))
    assert {
        name
        for name in T.NATIVE
        if not {name, re.sub("(d|D|Dict)$", "", name), re.sub("(D|Dict)$", "d", name)} & listed
    } == set()


def test_links_lead_somewhere():
    def anchors(page):
        titles = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}

    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for name, anchor in re.findall(r"\]\(([\w./]*)#?([\w-]*)\)", page.read_text()):
            target = page.parent / name if name else page
            assert target.exists(), (page, name)
            assert not anchor or anchor in anchors(target), (page, name, anchor)


def test_the_readmes_chain_gives_monais_patches(phantom_files):
    [code] = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)

    def patches(module):
        names = {}
        exec(code.replace("voxaug.transforms", module).replace(", 96,", ", 24,"), names)
        return names["chain"].set_random_state(0)(phantom_files[0])

    assert_same(
        patches("voxaug.transforms"),
        quietly(patches, "monai.transforms"),
        ["image"],
        dtypes=False,
        affines=1e-4,
    )
