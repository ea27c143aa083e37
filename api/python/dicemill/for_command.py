"""What the `dicemill` command has Python do for a job's function.

sampler/job/python_process.cpp starts this, as `make`, or as `local FOLDER` or `remote FOLDER`.
"""

import os
import sys
from pathlib import Path

LINE_DESCRIPTOR = 5


def do(action: str, folder: str = "") -> object:
    """Returns what must last until the command hangs up."""
    if action != "make":
        from .interpreted.program import restore

        return restore(Path(folder), action == "remote")

    from . import _core
    from .functions import ModelMaker

    # The command keeps each run, and readies a function's folder for its farm later.
    maker = ModelMaker(lambda text, _: print(f"note: {text}", file=sys.stderr), is_kept=True)
    _core.answer_with_model(maker)
    return maker


def main() -> None:
    os.set_inheritable(LINE_DESCRIPTOR, False)
    arguments, sys.argv = sys.argv[1:], sys.argv[:1]
    kept, failure = None, ""
    try:
        kept = do(*arguments)
    except Exception as error:
        is_ours = type(error).__module__.startswith("dicemill")
        failure = str(error) if is_ours else f"{type(error).__name__}: {error}"
        if error.__cause__ is not None:
            failure += f"\n{error.__cause__}"
    sys.stdout.flush()
    with open(LINE_DESCRIPTOR, "r+b", buffering=0) as line:
        line.write(failure.replace("\0", "").encode(errors="replace") + b"\0")
        line.read(1)
    del kept


if __name__ == "__main__":
    main()
