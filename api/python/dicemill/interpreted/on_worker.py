"""Takes the place of the package `dicemill` on a worker, which has no compiler and no network."""

import importlib
from typing import Any, NoReturn


def __getattr__(name: str) -> Any:
    if name == "tally":
        globals()[name] = importlib.import_module("dicemill.interpreted.server.tallies").tally
        return globals()[name]
    if name.startswith("__"):
        raise AttributeError(name)

    # A module of the user's may import a name that only the submitter calls.
    def refuse(*_args: object, **_kwargs: object) -> NoReturn:
        raise RuntimeError(f"dicemill.{name} cannot be used on a farm's worker; only `tally` can")

    return refuse
