"""The benchmark of single steps can call every native step that MONAI has too."""

import pytest

import step_cases
import steps
from parity import quietly


@pytest.mark.usefixtures("itk_formats")
def test_every_namesake_has_a_row(tmp_path):
    cases = list(step_cases.cases(step_cases.SIZES[0], tmp_path))
    assert len({case.form for case in cases}) > 150
    for case in cases:
        quietly(steps.calls_of, case)
