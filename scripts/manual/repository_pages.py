"""An MkDocs hook that makes pages that are written for the repository work on the site too.

A file outside docs/ that the manual links to, such as ../examples/itk, becomes a page of the site.
"""

import os
import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files, InclusionLevel

ROOT = Path(__file__).resolve().parents[2]
DOCS = ROOT / "docs"
# Code is matched too, so that what only looks like a link is skipped.
CODE_OR_LINK = re.compile(r"```.*?```|`[^`\n]*`|(?P<start>\]\(|src=\")(?P<path>[\w./-]+)", re.S)
LANGUAGES = {".cpp": "cpp", ".h": "cpp", ".cu": "cuda", ".cuh": "cuda", ".py": "python"}


def place_on_site(path: Path) -> Path:
    """Where a file or folder of the repository would lie in docs/."""
    if path.is_relative_to(DOCS):
        return path
    # MkDocs leaves out hidden files, and takes a README for a folder's index.
    name = "-".join(part.lstrip(".") for part in path.relative_to(ROOT).parts)
    return DOCS / "source" / f"{name}.md"


def listing(path: Path) -> str:
    """A page that shows a source file, or all those of a folder."""
    text = f"# `{path.relative_to(ROOT)}`\n\n"
    for file in sorted(path.iterdir()) if path.is_dir() else [path]:
        if file.is_file():
            language = LANGUAGES.get(file.suffix, "text")
            text += f'````{language} title="{file.name}"\n{file.read_text()}````\n\n'
    return text


def on_files(files: Files, config: MkDocsConfig) -> Files:
    def relink(text: str, origin: Path) -> str:
        def replace(match: re.Match[str]) -> str:
            target = (origin.parent / (match["path"] or "")).resolve()
            if not (match["path"] and target.exists()):
                return match[0]  # MkDocs reports a link that leads nowhere.
            add_page(target)
            folder = place_on_site(origin).parent
            return match["start"] + os.path.relpath(place_on_site(target), folder)

        return CODE_OR_LINK.sub(replace, text)

    def add_page(path: Path) -> None:
        uri = place_on_site(path).relative_to(DOCS).as_posix()
        if path.is_relative_to(DOCS) or uri in files.src_uris:
            return
        page = File.generated(config, uri, content="", inclusion=InclusionLevel.NOT_IN_NAV)
        files.append(page)
        is_prose = path.suffix == ".md"
        page.content_string = relink(path.read_text(), path) if is_prose else listing(path)

    for page in files.documentation_pages():
        page.content_string = relink(page.content_string, DOCS / page.src_uri)
    return files


def on_page_content(html: str, **_: object) -> str:
    """A table's cell must escape a bar even in code, where MkDocs would show the backslash."""
    return re.sub(r"<td>.*</td>", lambda cell: cell[0].replace(r"\|", "|"), html)
