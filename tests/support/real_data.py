"""Public tables that are not ours to ship. Tests that read them skip where they are absent."""

import os
from pathlib import Path

import pytest

BESIDE_THE_CHECKOUT = Path(__file__).parents[3] / "shared" / "data"
FOLDER = Path(os.environ.get("FOLDWISE_TEST_DATA", BESIDE_THE_CHECKOUT))


def real_table(name):
    path = FOLDER / name
    if not path.exists():
        pytest.skip(f"{name} is not in the folder that FOLDWISE_TEST_DATA names")
    return path
