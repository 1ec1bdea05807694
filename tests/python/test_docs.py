"""The manual keeps up with the code."""

import re
import runpy
from pathlib import Path

import voxaug.transforms as T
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


def prose_of(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)


def anchors_of(page):
    titles = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}


def test_links_lead_somewhere():
    """As the repository shows the pages. scripts/docs checks the links of the site."""
    broken = []
    for page in [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *(ROOT / "docs").rglob("*.md")]:
        for name, anchor in re.findall(r'(?:\]\(|src=")([\w./-]*)#?([\w-]*)[)"]', prose_of(page)):
            target = page.parent / name if name else page
            if not target.exists() or (anchor and anchor not in anchors_of(target)):
                broken.append(f"{page.relative_to(ROOT)}: {name}#{anchor}")
    assert broken == []
