"""Follows pages of the manual, or runs a notebook, in the current folder: follow_python.py FILE...

A block that starts with a file's name is saved. Any other Python block is run, and so is a shell
block of a page under guide/. Where a text block follows, it must be what was printed.
"""

import contextlib
import importlib
import io
import re
import subprocess
import sys
from pathlib import Path

BLOCK = re.compile(r"^```(\w+)\n(.*?)^```\n(?:\n```text\n(.*?)^```\n)?", re.M | re.S)
# These differ from run to run, or with the methods' tuning.
UNSTEADY = re.compile(r"^converged: .*", re.M | re.S)
NUMBER = re.compile(r"(?<![\w.])-?\d[\d.]*(?:e[-+]?\d+)?")


def run_commands(lines: str) -> None:
    for line in lines.splitlines():
        if not line.endswith(" &"):
            subprocess.run(line, shell=True, check=True)
            continue
        # The container's end stops these.
        service = subprocess.Popen(
            line[:-2].split(), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )
        assert service.stdout is not None
        if not any(re.search("is listening|joined the farm", said) for said in service.stdout):
            sys.exit(f"this has ended: {line}")
        services.append(service)


def follow(page: Path) -> None:
    names: dict[str, object] = {"__name__": "__main__"}
    for kind, code, shown in BLOCK.findall(page.read_text()):
        if file := re.match(r"# (\w+\.(py|toml))\n", code):
            Path(file[1]).write_text(code)
        elif kind == "sh" and page.parent.name == "guide":
            run_commands(code)
        elif kind == "python":
            with contextlib.redirect_stdout(io.StringIO()) as printed:
                exec(compile(code, page.name, "exec"), names)
            print(printed.getvalue(), end="")
            if not agree(printed.getvalue(), shown):
                sys.exit(f"{page} shows this instead:\n{shown}")


def agree(printed: str, shown: str) -> bool:
    """In their words, and in their means to 1%."""
    texts = [
        re.sub(r"\(?(\S+) ± [\d.]+\)?", r"\1", UNSTEADY.sub("", each)) for each in (printed, shown)
    ]
    words = [NUMBER.sub("#", text).split() for text in texts]
    ours, theirs = ([float(number) for number in NUMBER.findall(text)] for text in texts)
    return words[0] == words[1] and all(
        abs(a - b) <= 0.01 * abs(b) for a, b in zip(ours, theirs, strict=True)
    )


def run_notebook(file: Path) -> None:
    notebook = importlib.import_module("nbformat").read(file, as_version=4)
    importlib.import_module("nbclient").execute(notebook)
    forms = str(
        [output.get("data") for cell in notebook.cells for output in cell.get("outputs", [])]
    )
    for wanted in ("<table>", "image/png", "as machine code"):
        assert wanted in forms, f"{file} shows no {wanted}"
    assert "not compiled" not in forms


services: list[subprocess.Popen[str]] = []

if __name__ == "__main__":
    for name in map(Path, sys.argv[1:]):
        (run_notebook if name.suffix == ".ipynb" else follow)(name)
