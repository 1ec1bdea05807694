"""benchmarks/everything.py keeps the manual's figures, its chart and the README in step."""

import re
import shutil
import sys

import pytest

import chart
import everything
import page

TEXT = everything.PAGE.read_text()
TABLE = """
import sys
print("| Row | ms | floor | peers |\\n| --- | --- | --- | --- |")
print("| crop | 1,234 | 2 (3x) | MONAI 5 (6x); MONAI, lazy 4 (5x) |")
sys.exit({status})
"""


def test_every_benchmark_is_on_the_page_and_every_script_there_exists():
    named = {everything.ROOT / one.command.split()[0] for one in page.measurements(TEXT)}
    scripts = (everything.ROOT / "benchmarks").glob("*.py")
    assert {path for path in scripts if "harness.start(" in path.read_text()} <= named
    assert all(path.exists() for path in named if path.suffix == ".py")


def test_the_readme_has_the_pages_figures():
    readme = everything.README.read_text()
    assert "<!-- /figure -->" in readme
    assert page.with_figures(readme, TEXT) == readme
    for words in re.findall(r"<!-- (\S+ cuda);", readme):
        assert "H100" in page.find(TEXT, words).output, "the README names another GPU"


@pytest.fixture
def write_with(tmp_path, monkeypatch):
    """Runs `--write` on a copy of the page, with a patches.py that exits with `status`."""
    (tmp_path / "benchmarks").mkdir()
    shutil.copy(everything.PAGE, tmp_path / "page.md")
    (tmp_path / "README.md").write_text(
        "It takes <!-- patches.py cpu; crop; 1 -->9<!-- /figure -->."
    )
    for name, path in {"ROOT": "", "PAGE": "page.md", "README": "README.md"}.items():
        monkeypatch.setattr(everything, name, tmp_path / path)

    def run(status):
        (tmp_path / "benchmarks" / "patches.py").write_text(TABLE.format(status=status))
        options = ["image", "label", "--write", "--device", "cpu", "--only", "patches"]
        monkeypatch.setattr(sys, "argv", ["everything.py", *options])
        everything.main()

    return run


def test_writing_replaces_the_tables_that_ran_and_all_that_shows_them(write_with, tmp_path):
    write_with(0)
    written = (tmp_path / "page.md").read_text()
    changed = set(page.measurements(written)) - set(page.measurements(TEXT))
    assert changed == {page.find(written, "patches.py cpu")}
    assert chart.read_table(written, "cpu") == {"crop": [1234, 2, 4]}
    assert "-->1,234<!--" in (tmp_path / "README.md").read_text()
    assert (tmp_path / "page.png").read_bytes().startswith(b"\x89PNG")


def test_a_benchmark_that_fails_keeps_its_table(write_with, tmp_path):
    with pytest.raises(SystemExit, match=r"These failed:\nbenchmarks/patches\.py"):
        write_with(1)
    assert (tmp_path / "page.md").read_text() == TEXT
