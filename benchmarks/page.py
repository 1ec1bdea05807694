"""The measurements in docs/performance.md, and the README's copies of their figures.

A measurement is a command, and what that printed, between two comments that readers do not see:

    <!-- measured -->
    `benchmarks/roi.py --device cuda`

    | RoI | voxaug, ms |
    <!-- /measured -->

A copy names words of one command, a row of its table, and a column, counted from that row's name:

    <!-- roi.py cuda; 2D pool, forward; 1 -->0.29<!-- /figure -->
"""

import re
from typing import NamedTuple

_MEASURED = re.compile(r"<!-- measured -->\n`(.*?)`\n(.*?)<!-- /measured -->", re.DOTALL)
_FIGURE = re.compile(r"<!-- ([^;>\n]+); ([^;>\n]+); (\d+) -->.*?<!-- /figure -->")


class Measurement(NamedTuple):
    command: str
    output: str

    def rows(self) -> dict[str, list[str]]:
        """The cells of each line of its tables, by the first of them."""
        lines = [line for line in self.output.splitlines() if line.startswith("|")]
        cells = [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines]
        return {row[0]: row for row in cells}


def measurements(page: str) -> list[Measurement]:
    return [Measurement(*found) for found in _MEASURED.findall(page)]


def find(page: str, words: str) -> Measurement:
    """The first whose command has all these words."""
    for one in measurements(page):
        if set(words.split()) <= set(re.split("[ /]", one.command)):
            return one
    raise LookupError(f"no command has the words {words!r}")


def first_number(cell: str) -> str:
    return re.findall(r"(?<!\w)\d[\d,]*(?:\.\d+)?%?", cell)[0]


def with_output(page: str, command: str, output: str) -> str:
    body = re.sub(r"\n{3,}", "\n\n", output.strip())
    new = f"<!-- measured -->\n`{command}`\n\n{body}\n\n<!-- /measured -->"
    return _MEASURED.sub(lambda old: new if old[1] == command else old[0], page)


def with_figures(readme: str, page: str) -> str:
    def copy(figure: re.Match[str]) -> str:
        words, row, column = figure.groups()
        number = first_number(find(page, words).rows()[row][int(column)])
        return f"<!-- {words}; {row}; {column} -->{number}<!-- /figure -->"

    return _FIGURE.sub(copy, readme)
