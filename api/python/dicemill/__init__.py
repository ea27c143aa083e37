"""Monte Carlo integrals and studies, as machine code, on this machine or on a whole farm.

>>> import dicemill, numpy as np
>>> result = dicemill.integrate(lambda x: np.exp(-x[0] * x[1]), bounds=[(0, 1), (0, 2)])
>>> round(result.mean, 2)
1.32

`integrate` and `run` start a job, and `resume` goes on with one that was kept in a run file.
`submit` leaves a job with a farm, and `fetch` gets its result later.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from .errors import Error, InputError, NotCompiledWarning, RunWarning

if TYPE_CHECKING:
    from .estimates import Difference, Estimate, Histogram
    from .executor import Executor
    from .interpreted.server.tallies import tally
    from .result import Result
    from .running import integrate, resume, run
    from .submitting import SubmittedJob, cancel, fetch, jobs, submit

__all__ = [
    "Difference",
    "Error",
    "Estimate",
    "Executor",
    "Histogram",
    "InputError",
    "NotCompiledWarning",
    "Result",
    "RunWarning",
    "SubmittedJob",
    "cancel",
    "fetch",
    "integrate",
    "jobs",
    "resume",
    "run",
    "submit",
    "tally",
]

# Each is loaded on first use. So the import is quick, and needs neither NumPy nor compiled code.
_HOMES = {
    "Difference": "estimates",
    "Estimate": "estimates",
    "Executor": "executor",
    "Histogram": "estimates",
    "Result": "result",
    "SubmittedJob": "submitting",
    "__version__": "farms",
    "cancel": "submitting",
    "fetch": "submitting",
    "integrate": "running",
    "jobs": "submitting",
    "resume": "running",
    "run": "running",
    "submit": "submitting",
    "tally": "interpreted.server.tallies",
}

if TYPE_CHECKING:
    __version__: str
else:

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module 'dicemill' has no attribute {name!r}")
        globals()[name] = getattr(import_module(f".{_HOMES[name]}", __name__), name)
        return globals()[name]


def __dir__() -> list[str]:
    return sorted({*__all__, "__version__"})
