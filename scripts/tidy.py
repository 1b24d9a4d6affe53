"""Runs clang-tidy on what a build compiles: tidy.py CLANG_TIDY BUILD [PART_OF_A_PATH...].

A folder that compiles as one unit is checked as one, and its findings name the folder's own files.
"""

import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def check(program: str, entry: dict[str, str]) -> bool:
    # The build's compiler may be g++, so only the flags that say what the code means are passed on.
    words = shlex.split(entry["command"].replace("-isystem ", "-isystem"))
    flags = [word for word in words if word.startswith(("-I", "-isystem", "-D", "-std="))]
    options = ["--quiet", f"--config-file={ROOT / '.clang-tidy'}"]
    command = [program, *options, entry["file"], "--", "-Wall", "-Wextra", *flags]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        print(done.stdout or done.stderr, flush=True)
    return done.returncode == 0


def main(program: str, build: str, *parts: str) -> int:
    entries = json.loads(Path(build, "compile_commands.json").read_text())
    ours = [
        entry
        for entry in entries
        if "site-packages" not in entry["file"] and any(part in entry["file"] for part in parts or [""])
    ]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        passed = sum(pool.map(lambda entry: check(program, entry), ours))
    print(f"clang-tidy: {passed} of {len(ours)} units are clean")
    return 0 if ours and passed == len(ours) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
