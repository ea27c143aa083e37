"""The `dicemill` command: the program, told of this Python and its compiler."""

import os
import sys

from .installation import PROGRAM, compiler


def main() -> None:
    os.environ.setdefault("DICEMILL_CLANG", compiler())
    os.environ.setdefault("DICEMILL_PYTHON", sys.executable)
    os.execv(PROGRAM, [PROGRAM, *sys.argv[1:]])


if __name__ == "__main__":
    main()
