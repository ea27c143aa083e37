"""Compiles a model's own C file as plain C, with plain_model.h."""

import math
import re
import subprocess
from pathlib import Path

from model_job import Axis, Job

# -ffp-contract=fast is gcc's default, which -std=c17 would turn off.
FLAGS = "-std=c17 -O3 -march=native -fno-math-errno -ffp-contract=fast"
HEADER = Path(__file__).resolve().with_suffix(".h")
# A model may define these for itself.
OWN_FUNCTION = re.compile(r"\b(?:double|int|long)\s+(uniform|normal|normal_quantile|round)\s*\(")


def bin_counts(job: Job) -> dict[str, int]:
    return {name: math.prod(axis.bins for axis in axes) for name, axes in job.histograms.items()}


def braced(values: list[float] | list[list[float]]) -> str:
    return str(values).replace("[", "{").replace("]", "}")


def tally_function(name: str, axes: list[Axis], first_bin: int) -> str:
    positions = "".join(f"double at{i}, " for i in range(len(axes)))
    lines = [f"PEER_INLINE void peer_tally_{name}({positions}double weight) {{"]
    index = "0"
    for i, axis in enumerate(axes):
        low, high = float(axis.edges[0]), float(axis.edges[-1])
        if axis.scale == "edges":
            lines.append(f"static const double edges{i}[] = {braced(axis.edges)};")
            call = f"peer_uneven_bin(edges{i}, {axis.bins}, at{i})"
        elif axis.scale == "log":
            call = f"peer_even_bin(log({low}), log({high}), {axis.bins}, log(at{i}))"
        else:
            call = f"peer_even_bin({low}, {high}, {axis.bins}, at{i})"
        lines.append(f"const long bin{i} = {call}; if (bin{i} < 0) return;")
        index = f"({index}) * {axis.bins} + bin{i}"
    return "\n".join([*lines, f"peer_bins[{first_bin} + {index}] += weight;", "}"])


def source_of(job: Job) -> str:
    counts = bin_counts(job)
    lines = [
        "#define PEER_PARAMETERS(X)" + "".join(f" X({name})" for name in job.parameters),
        "#define PEER_OUTPUTS(X)" + "".join(f" X({name})" for name in job.outputs),
        f"#define PEER_BINS {sum(counts.values())}",
        f'#include "{HEADER}"',
    ]
    for name, rows in job.tables.items():
        lines.append(f"static const double peer_table_{name}[][{len(rows[0])}] = {braced(rows)};")
    first_bin = 0
    for name, axes in job.histograms.items():
        lines.append(tally_function(name, axes, first_bin))
        first_bin += counts[name]
    for name in OWN_FUNCTION.findall(job.source.read_text(encoding="utf-8")):
        lines += [f"#undef {name}", f"#define {name}(...) own_{name}(__VA_ARGS__)"]
    return "\n".join([*lines, f'#include "{job.source}"', ""])


def build(job: Job, compiler: str, library: Path) -> None:
    """Hidden functions can be inlined, as they would be in a program."""
    command = [compiler, *FLAGS.split(), "-shared", "-fPIC", "-fvisibility=hidden", "-xc", "-"]
    command += ["-o", str(library), "-lm", "-lgsl"]
    subprocess.run(command, input=source_of(job), text=True, check=True)
