"""Where the programs are that come with the package."""

import os
from importlib.util import find_spec

PROGRAM = os.path.join(os.path.dirname(__file__), "bin", "dicemill")


def compiler() -> str:
    """The wheel depends on `ziglang`, which has a clang. A build folder uses the system's."""
    zig = find_spec("ziglang")
    if zig is None or zig.origin is None:
        return "clang"
    return os.path.join(os.path.dirname(zig.origin), "zig")
