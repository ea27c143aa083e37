"""What all Python tests share. They import the package from PYTHONPATH=build/python."""

import os
from pathlib import Path

import pytest

os.environ.pop("DICEMILL_FARM", None)
os.environ["MPLBACKEND"] = "agg"


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)


def pytest_runtest_logreport(report: pytest.TestReport) -> None:
    """Adds each skip to the list that ctest judges."""
    listed = os.environ.get("DICEMILL_SKIP_LIST")
    if listed and report.skipped and isinstance(report.longrepr, tuple):
        with open(listed, "a") as skips:
            print(f"{report.nodeid}: {report.longrepr[2]}", file=skips)
