"""An MkDocs hook: Doxygen's pages for the installed headers become the site's api/ folder."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
WORK = ROOT / "build" / "doxygen"

TRANSFORM = re.compile(
    r'^class \w+[^;{]*\{\s*public:\s*static constexpr std::string_view kName = "(?P<name>\w+)";'
    r'.*?\.summary =\s*(?:R"\((?P<raw>.*?)\)"|"(?P<plain>[^"]*)")',
    re.S | re.M,
)


def documented(header: str, python_names: set[str]) -> str:
    """The header with the comments that Doxygen needs: a transform's text is in its schema."""

    def describe(match: re.Match[str]) -> str:
        lines = [" ".join((match["raw"] or match["plain"]).split()), ""]
        if names := sorted({match["name"], match["name"] + "d"} & python_names):
            page = f"../reference.html#{names[0].lower()}"
            lines.append(f'<a href="{page}">The Python reference</a> describes its arguments.')
        return "".join(f"/// {line}\n" for line in lines) + match[0]

    opening = re.match(r"(//.*\n)*", header)[0]
    body = TRANSFORM.sub(describe, header.removeprefix(opening))
    return "/// @file\n" + re.sub("(?m)^/+", "///", opening) + "\n" + body


def on_files(files: Files, config: MkDocsConfig) -> Files:
    shutil.rmtree(WORK, ignore_errors=True)
    include = WORK / "include"
    subprocess.run(["cmake", f"-DFOLDER={include}", "-P", HERE / "headers.cmake"], check=True)
    python_names = set(re.findall(r"(?m)^### (\w+)", (ROOT / "docs" / "reference.md").read_text()))
    for header in include.rglob("*.*"):
        header.write_text(documented(header.read_text(), python_names))

    settings = os.environ | {"MAIN_PAGE": str(HERE / "cpp_reference.md")}
    subprocess.run(["doxygen", HERE / "Doxyfile"], cwd=WORK, env=settings, check=True)
    for path in (WORK / "api").rglob("*.*"):
        uri = path.relative_to(WORK).as_posix()
        files.append(File.generated(config, uri, abs_src_path=str(path)))
    return files
