import re
import runpy
import shutil
from pathlib import Path

EXAMPLE = Path(__file__).resolve().parents[2] / "examples" / "train_on_labels.py"


def test_the_example_trains_without_the_scans_of_its_labels(data_dir, device, tmp_path, capsys):
    dataset = shutil.copytree(data_dir / "mr/hippocampus", tmp_path / "hippocampus")
    for scan in sorted((dataset / "imagesTr").iterdir())[:4]:
        scan.unlink()
    runpy.run_path(str(EXAMPLE))["main"]([str(dataset), "--device", device, "--steps", "5"])
    scores = re.match(r"Dice (\S+) and (\S+) on 4 real scans, from 4", capsys.readouterr().out)
    assert all(0 < float(score) < 1 for score in scores.groups())
