"""Serves points or tasks, or tries a function once. It starts in the job's folder."""

import sys
from pathlib import Path

from . import FUNCTION_FILE, RUNTIME, place


def main(mode: str) -> None:
    folder = Path.cwd()
    place.enter(folder / RUNTIME)
    # On a farm, NumPy and cloudpickle can be imported only now.
    if mode in ("tasks", "trusted-tasks"):
        from . import tasks

        tasks.serve(folder / RUNTIME, mode == "trusted-tasks")
    else:
        from . import points

        {"points": points.serve, "trial": points.try_once}[mode](folder / FUNCTION_FILE)


if __name__ == "__main__":
    main(sys.argv[1])
