#!/usr/bin/env python3
"""Run clang-tidy on a configured build: scripts/tidy.py BUILD-FOLDER [PART-OF-A-PATH].

Most of clang-tidy's time goes to system headers, so it is given the unity sources, each of which
includes a batch of .cpp files.
"""

import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

# These do not look into included files, or would blame the batch itself. So each file that could
# offend them gets a run of its own.
LONE_CHECKS = [
    "misc-unused-using-decls",
    "misc-unused-alias-decls",
    "readability-redundant-preprocessor",
    "bugprone-suspicious-include",
]
COULD_OFFEND = re.compile(
    r'^ *(using [\w:]+::[^=\n]*;|namespace \w+ =|# *if|# *include .*\.c(pp)?[">])', re.MULTILINE
)


def sources_in(unit: str) -> list[str]:
    if "/Unity/" not in unit:
        return [unit]
    return re.findall(r'^#include "(.*)"$', Path(unit).read_text(), re.MULTILINE)


def passes(arguments: list[str]) -> bool:
    run = subprocess.run(["clang-tidy", "--quiet", *arguments], capture_output=True, text=True)
    if run.returncode != 0:  # otherwise it only counts the warnings in system headers
        print(run.stdout + run.stderr, flush=True)
    return run.returncode == 0


def main(folder: str, part: str = "") -> None:
    commands = json.loads(Path(folder, "compile_commands.json").read_text())
    batches = {command["file"]: sources_in(command["file"]) for command in commands}
    tracked = subprocess.check_output(["git", "ls-files", "*.cpp"], cwd=ROOT, text=True)
    unbuilt = {str(ROOT / name) for name in tracked.splitlines()}.difference(*batches.values())
    if unbuilt:
        sys.exit(f"No target compiles these, so they cannot be checked: {sorted(unbuilt)}")

    lone_commands = [
        {**command, "file": file, "command": command["command"].replace(command["file"], file)}
        for command in commands
        for file in batches[command["file"]]
        if part in file and ROOT / folder not in Path(file).parents
        if COULD_OFFEND.search(Path(file).read_text())
    ]
    lone_folder = Path(folder, "lone")
    lone_folder.mkdir(exist_ok=True)
    (lone_folder / "compile_commands.json").write_text(json.dumps(lone_commands))

    # The largest first, so that the cores finish together.
    runs = [
        ["-p", folder, "--checks=" + ",".join("-" + check for check in LONE_CHECKS), unit]
        for unit in sorted(batches, key=lambda unit: -len(batches[unit]))
        if any(part in file for file in batches[unit])
    ] + [
        ["-p", str(lone_folder), "--checks=" + ",".join(["-*", *LONE_CHECKS]), command["file"]]
        for command in lone_commands
    ]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        sys.exit(0 if all(list(pool.map(passes, runs))) else 1)


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    main(*sys.argv[1:])
