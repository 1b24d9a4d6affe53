"""Runs libFuzzer on each target and prints a table of inputs and coverage. docs/fuzzing.md has the method.

Everything stays in BUILD/fuzzing, so a later run goes on from this one and its counts add up. To make a
find a test, copy it to tests/fixtures/fuzz/TARGET/NAME.input.
"""

import argparse
import json
import os
import re
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from plans import PLANS
from seeds import seeds_of

LONGEST_TO_RUN = 16_384
# Long records of who allocated what, and checks for the use of a returned function's stack, slow a short
# input down. The stage that runs has both, and it starts from every input that parsing kept.
QUICK_CHECKS = "malloc_context_size=2:detect_stack_use_after_return=0:quarantine_size_mb=4"
STAGES = ("parse", "run")


class Campaign:
    """The fuzzing of one target, in a folder of its own."""

    def __init__(self, options: argparse.Namespace, target: str) -> None:
        self.options, self.target, self.plan = options, target, PLANS[target]
        self.program = options.build / "fuzzer"
        self.folder = options.build / "fuzzing" / target

    def prepare(self) -> None:
        for stage in STAGES:
            (self.folder / stage).mkdir(parents=True, exist_ok=True)
        for number, seed in enumerate(seeds_of(self.target)):
            stage = "parse" if len(seed) <= self.plan.longest else "run"
            (self.folder / stage / f"seed-{number}").write_bytes(seed)
        # libFuzzer refuses an empty dictionary.
        (self.folder / "words").write_text("".join(f'"{word}"\n' for word in self.plan.words() or ["0"]))

    def fuzz(self, stage: str, inputs: int) -> bool:
        parses = stage == "parse"
        corpus = [self.folder / name for name in (["parse"] if parses else ["run", "parse"])]
        flags = {
            # A run reads the corpus first, and those inputs count among libFuzzer's runs.
            "runs": inputs + sum(len(list(folder.iterdir())) for folder in corpus),
            "max_len": self.plan.longest if parses else LONGEST_TO_RUN,
            "malloc_limit_mb": 32 if parses else 512,
            "timeout": 60,
            "mutate_depth": 2,
            "reload": 0,
            "entropic_scale_per_exec_time": 1,
            "print_final_stats": 1,
            "print_funcs": 0,
            "dict": self.folder / "words",
            "artifact_prefix": f"{self.folder}/",
        }
        variables = {
            "FUZZ_TARGET": self.target,
            "FUZZ_STAGE": stage,
            "FUZZ_WORDS": str(self.folder / "words"),
            "LLVM_PROFILE_FILE": str(self.folder / f"{stage}-%m.profraw"),
            "ASAN_OPTIONS": QUICK_CHECKS if parses else "",
        }
        command = [self.program, *(f"-{name}={value}" for name, value in flags.items()), *corpus]
        log = self.folder / f"{stage}.log"
        with log.open("w") as output:
            done = subprocess.run(command, env=os.environ | variables, stderr=output, check=False)
        figures = re.findall(
            r"(?m)^stat::(number_of_executed_units|accepted): +(\d+)", log.read_text(errors="replace")
        )
        with (self.folder / "counts").open("a") as counts:
            counts.writelines(f"{stage}:{name} {number}\n" for name, number in figures)
        if done.returncode != 0:
            print(f"{self.target}: a find, see {log}", file=sys.stderr, flush=True)
        return done.returncode == 0

    def go(self) -> bool:
        self.prepare()
        shares = {"parse": self.plan.parsed, "run": self.plan.run}
        inputs = {stage: shares[stage] * self.options.inputs // 1_000_000 for stage in self.options.stages}
        return all(self.fuzz(stage, count) for stage, count in inputs.items() if count > 0)

    def coverage(self, profiles: str) -> str:
        """The share of the lines in the target's own files that these profiles reached."""
        raw = list(self.folder.glob(f"{profiles}-*.profraw"))
        if not raw:
            return "-"
        merged, release = self.folder / "merged.profdata", self.options.llvm
        subprocess.run([f"llvm-profdata-{release}", "merge", "-sparse", "-o", merged, *raw], check=True)
        command = [f"llvm-cov-{release}", "export", "-summary-only", f"-instr-profile={merged}", self.program]
        report = json.loads(
            subprocess.check_output([*command, *self.plan.sources()], stderr=subprocess.DEVNULL)
        )
        lines = report["data"][0]["totals"]["lines"]
        return f"{lines['percent']:.0f}% of {lines['count']:,}"

    def row(self) -> str:
        counts: Counter[str] = Counter()
        for line in (self.folder / "counts").read_text().splitlines():
            counts[line.split()[0]] += int(line.split()[1])
        parsed, run = (counts[f"{stage}:number_of_executed_units"] for stage in STAGES)
        accepted = f"{counts['parse:accepted'] / parsed:.0%}" if parsed else "-"
        cells = [f"`{self.target}`", f"{parsed:,}", accepted, f"{run:,}", self.coverage("*")]
        return f"| {' | '.join(cells)} |"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("targets", nargs="*", default=list(PLANS))
    parser.add_argument(
        "--inputs", type=int, default=1_000_000, help="for each parser; 0 only prints the table"
    )
    parser.add_argument("--stages", nargs="+", choices=STAGES, default=STAGES)
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--llvm", default="22", help="the release whose llvm-cov to use")
    options = parser.parse_args()
    campaigns = [Campaign(options, target) for target in options.targets]
    with ThreadPoolExecutor(options.jobs) as pool:
        passed = list(pool.map(Campaign.go, campaigns))
    print("| Target | Parsed | Accepted | Run | Lines reached |\n| --- | ---: | ---: | ---: | ---: |")
    for campaign in campaigns:
        print(campaign.row(), flush=True)
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
