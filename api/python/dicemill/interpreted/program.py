"""Makes a function into a program that serves."""

import dataclasses
import json
import math
import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryFile, mkdtemp
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..errors import Error, InputError
from ..signature import Function, Signature, arguments_of, is_opaque
from . import runtime
from .failures import original_error
from .modules import Catalogue, files_in, places_of, sources_in, top_level
from .packer import Packed, Packer
from .server import FUNCTION_FILE, RUNTIME
from .server.call import Call, Feed
from .server.evaluator import Batch
from .server.points import OUTPUTS_FILE
from .store import hash_of, own_folder

NEEDS_FILE = "needs.json"
# How many example points `prepare` takes.
TRIAL_POINTS = 7
# A run with no goal ends here: after seconds, for the cheapest functions.
DEFAULT_SAMPLES = 10_000_000
SLOW_SECONDS = 0.2
LONGEST_ERRORS = 4000


@dataclass(frozen=True)
class Program:
    """A `[[model.program]]` with `serve = true`. Keep it for as long as its job may run."""

    command: list[str]
    files: list[str]
    needs: list[str]
    # The job's folder.
    folder: Path
    outputs: list[str]
    # The budget for a job that states no goal.
    default_samples: int
    # What to tell the user if the job states no budget. Empty unless the function is slow.
    advice: str
    prints: bool
    scratch: runtime.TemporaryFolder = field(repr=False)


@dataclass(frozen=True)
class Needs:
    """All that a runtime is made from. It is stored, so that a run can go on anywhere."""

    python: str
    base: str
    path: list[str]
    modules: list[str]
    # Those of them that the user has asked for.
    named: list[str]
    files: list[str]
    # Of the user's files that the function reads, and of its modules that are imported.
    hashes: dict[str, str] = field(default_factory=dict)

    def write_runtime(self, folder: Path, is_remote: bool, private: Path) -> None:
        if is_remote:
            runtime.write_remote(
                folder, Catalogue(), self.modules, self.named, Path(self.base), self.files
            )
        else:
            runtime.write_local(folder, Path(self.base), self.path, private)


def python_version() -> str:
    return "{}.{}".format(*sys.version_info)


def call_of(function: Function, signature: Signature, vectorized: bool) -> Call:
    shape = signature.coordinates
    starts, start = {}, 0 if shape is None else math.prod(shape)
    for name, each in signature.inputs.items():
        starts[name], start = start, start + math.prod(each)

    arguments = arguments_of(function, signature)
    feeds = []
    for argument in arguments:
        name = argument.name
        if argument.kind == "x":
            feeds.append(Feed(name, "point", 0, shape or ()))
        elif argument.kind == "coordinate":
            feeds.append(Feed(name, "point", argument.index))
        elif argument.kind == "input":
            kind = int if name in signature.whole_inputs else None
            feeds.append(Feed(name, "point", starts[name], signature.inputs[name], kind))
        elif argument.kind == "parameter":
            kinds = [kind for kind in (bool, int) if isinstance(signature.parameters[name], kind)]
            feeds.append(Feed(name, "parameter", value=[*kinds, float][0]))
        elif argument.kind == "constant":
            feeds.append(Feed(name, "constant", value=signature.constants[name]))
        elif argument.kind == "table":
            feeds.append(Feed(name, "table", value=np.array(signature.tables[name])))
        elif argument.kind == "rng":
            feeds.append(Feed(name, "rng"))
    if vectorized and not any(feed.kind == "point" for feed in feeds):
        raise TypeError(
            "a vectorized function must take a coordinate or an input, whose length tells it how "
            "many points there are; add one, or drop `vectorized`"
        )
    are_by_name = [each.kind == "default" or each.is_keyword for each in arguments]
    takes_x = any(each.kind == "x" for each in arguments)
    by_name = arguments[[*are_by_name, True].index(True) :]
    keywords = [each.keyword or each.name for each in by_name if each.kind != "default"]
    return Call(
        function,
        feeds,
        keywords,
        vectorized,
        takes_x,
        is_opaque(function),
        dict(signature.histograms),
    )


def pack(packer: Packer, call: Call) -> Packed:
    try:
        return packer.pack(call)
    except (TypeError, ValueError, AttributeError, pickle.PicklingError) as error:
        raise TypeError(
            f"the function runs in other processes, but uses something that cannot be sent there "
            f"({error}); make that inside the function, or in a module that it imports"
        ) from error


def run_trial(folder: Path, batch: Batch, timeout: float) -> tuple[int, bytes, bytes]:
    """Its status, output and errors. It has no pipes, which a program that it starts could hold."""
    with TemporaryFile() as given, TemporaryFile() as output, TemporaryFile() as errors:
        pickle.dump(batch, given)
        given.seek(0)
        command = runtime.command_for("trial")
        with subprocess.Popen(
            command, cwd=folder, stdin=given, stdout=output, stderr=errors, start_new_session=True
        ) as trial:
            try:
                status = trial.wait(timeout if timeout < 1e6 else None)
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(trial.pid, signal.SIGKILL)
        output.seek(0)
        errors.seek(max(0, errors.seek(0, os.SEEK_END) - LONGEST_ERRORS))
        return status, output.read(), errors.read()


def try_once(folder: Path, batch: Batch, timeout: float) -> dict[str, Any]:
    """In a process of its own, so that nothing here is changed, printed or crashed."""
    try:
        status, output, errors = run_trial(folder, batch, timeout)
    except subprocess.TimeoutExpired:
        raise Error(
            f"the function's first call reached its time limit of {timeout:g} s; raise `timeout`"
        ) from None
    if status != 0 or not output:
        how = f"exit status {status}"
        if status < 0:
            how = f"signal {-status} ({signal.strsignal(-status)})"
        text = errors.decode(errors="replace").rstrip()
        raise Error(
            f"the function ended its process with {how}, at the point {batch.points[0].tolist()}"
            + (f"; its standard error ended:\n{text}" if text else "")
        )
    answer: dict[str, Any] = json.loads(output)
    if "failure" in answer:
        raise original_error(Error(answer["failure"]))
    return answer


def hashes_of(needs: Needs, catalogue: Catalogue) -> dict[str, str]:
    own = filter(catalogue.is_own, catalogue.closure(filter(catalogue.is_own, needs.modules)))
    files = [file for name in own for file in sources_in(places_of(name))]
    for name in needs.files:
        files += map(Path, files_in(Path(needs.base, name), name).values())
    return {str(file): hash_of(file) for file in sorted(files)}


def prepare(
    function: Function,
    signature: Signature,
    points: ArrayLike,
    *,
    vectorized: bool = False,
    is_remote: bool = False,
    is_kept: bool = False,
    packages: Iterable[str] = (),
    files: Iterable[str | os.PathLike[str]] = (),
    timeout: float = math.inf,
) -> Program:
    """Unless the signature names the outputs, this calls the function once to learn them.

    `points` are `example_points(model, TRIAL_POINTS)`, and `timeout` is the model's. With
    `is_kept`, the folder outlives this process, so that a run file can be resumed. The function's
    tables travel with it, so its job holds only those that describe inputs.
    """
    packer = Packer()
    named = packer.ships(packages)
    packed = pack(packer, call_of(function, signature, vectorized))
    needs = Needs(
        python=python_version(),
        base=os.getcwd(),
        path=[os.path.abspath(each) for each in sys.path],
        modules=sorted({"numpy", *named, *packed.modules}),
        named=sorted(named),
        files=runtime.checked_files(files, Path.cwd()),
    )
    scratch = runtime.TemporaryFolder()
    folder = scratch.path
    (folder / FUNCTION_FILE).write_bytes(packed.data)

    outputs, advice, prints = list(signature.outputs), "", False
    if not outputs:
        count = TRIAL_POINTS if vectorized else 1
        examples = np.asarray(points, float)
        examples = examples.reshape(TRIAL_POINTS, examples.size // TRIAL_POINTS)[:count]
        parameters = {name: float(value) for name, value in signature.parameters.items()}
        batch = Batch(examples, np.arange(count), np.zeros(count, bool), parameters)
        needs.write_runtime(folder, False, scratch.path)
        trial = try_once(folder, batch, timeout)
        outputs, advice = trial["outputs"], advice_for(trial["seconds"] / count)
        prints = trial["prints"]
        modules = sorted({*needs.modules, *map(top_level, trial["modules"])})
        needs = dataclasses.replace(needs, modules=modules)

    if is_kept:
        folder = Path(mkdtemp(dir=own_folder("XDG_STATE_HOME", ".local/state", "functions")))
        (folder / FUNCTION_FILE).write_bytes(packed.data)
        needs = dataclasses.replace(needs, hashes=hashes_of(needs, packer.catalogue))
        (folder / NEEDS_FILE).write_text(json.dumps(dataclasses.asdict(needs)))
    stated = {"names": outputs, "are_stated": bool(signature.outputs)}
    (folder / OUTPUTS_FILE).write_text(json.dumps(stated))
    needs.write_runtime(folder, is_remote, scratch.path)
    return Program(
        command=runtime.command_for("points"),
        files=[FUNCTION_FILE, OUTPUTS_FILE, RUNTIME],
        needs=runtime.NEEDS,
        folder=folder,
        outputs=outputs,
        default_samples=DEFAULT_SAMPLES * (10 if vectorized else 1),
        advice=advice,
        prints=prints,
        scratch=scratch,
    )


def advice_for(seconds: float) -> str:
    if seconds < SLOW_SECONDS:
        return ""
    return (
        f"a call of the function took {seconds:.2g} s, and a run with no budget makes over "
        "4,000 calls; set `samples` to the most that you can afford"
    )


def restore(folder: Path, is_remote: bool) -> object:
    """Readies a stored job's folder for a resume here or on a farm, if it holds a function.

    Keep what it returns for as long as the job may run.
    """
    if not (folder / NEEDS_FILE).is_file() or not (folder / FUNCTION_FILE).is_file():
        return None
    needs = Needs(**json.loads((folder / NEEDS_FILE).read_text()))
    if needs.python != python_version():
        raise InputError(f"this run's function needs Python {needs.python}; resume it with that")
    for name, known in needs.hashes.items():
        if not os.path.isfile(name) or hash_of(Path(name)) != known:
            raise InputError(
                f"{name} has changed since the run began, so its results would mix two models; put "
                "it back as it was, or start a new run"
            )
    scratch = runtime.TemporaryFolder()
    ours = sys.path
    # The function's own modules may lie where only the first process looked.
    sys.path = [*ours, *needs.path]
    try:
        path = [os.path.abspath(each) for each in sys.path]
        dataclasses.replace(needs, path=path).write_runtime(folder, is_remote, scratch.path)
    finally:
        sys.path = ours
    return scratch
