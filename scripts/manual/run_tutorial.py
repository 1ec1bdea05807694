"""Runs the tutorial's samples at full size, and copies the pictures that they make into docs/."""

import os
import re
import shutil
import tempfile
from pathlib import Path

DOCS = Path(__file__).resolve().parents[2] / "docs"

if __name__ == "__main__":
    page = (DOCS / "tutorial.md").read_text()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), {})
        for picture in Path(folder).glob("*.png"):
            shutil.copy(picture, DOCS / "tutorial")
