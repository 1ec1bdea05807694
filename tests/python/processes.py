"""For tests that change a process for good: they hide packages, fork, or may spoil CUDA."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path


def run(code, *, without=(), **environment):
    """Gives what `code` printed. It can import the helpers of the tests."""
    start = (
        f"import sys; sys.modules.update(dict.fromkeys({without}))\n"
        f"sys.path.append({str(Path(__file__).parent)!r})\n"
    )
    result = subprocess.run(
        [sys.executable, "-X", "faulthandler", "-c", start + textwrap.dedent(code)],
        capture_output=True,
        text=True,
        env=os.environ | environment,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    assert "Exception ignored" not in result.stderr, result.stderr
    return result.stdout
