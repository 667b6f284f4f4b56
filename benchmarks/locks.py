"""`pins` on eight locks, beside the uv calls that raydepsets makes for them.

Needs the package index and a POSIX system. Run: python benchmarks/locks.py [JOB...]
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

LAYERED = Path(__file__).resolve().parent / "layered"
RAY_CONSTRAINTS = (
    LAYERED.parents[2] / "shared/corpus/pinterest-ray/python/requirements_compiled.txt"
)
SERIAL = [str(LAYERED / "serial.sh"), "2026-09-15", "base-pins.txt"]
LAUNCH = "vllm serve model --tensor-parallel-size {number} --max-num-seqs 512\n"
CODE = "from vllm import LLM, SamplingParams\nLLM('m').generate([], SamplingParams(n={number}))\n"


class Cost(NamedTuple):
    seconds: float
    peak_mb: float

    def __str__(self) -> str:
        return f"{self.seconds:7.3f} s {self.peak_mb:4.0f} MB"


def once(command: list[str], folder: Path) -> Cost:
    with tempfile.TemporaryFile("w+") as output:
        start = time.perf_counter()
        child = subprocess.Popen(command, cwd=folder, stdout=output, stderr=output)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
        if status:
            output.seek(0)
            sys.exit(f"{' '.join(command)} failed:\n{output.read()}")
    return Cost(seconds, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))


def compare(label: str, target: str, rounds: int, *jobs: tuple[list[str], Path]) -> None:
    """Medians of two jobs that take turns, each in a new copy of its folder, after a warm-up."""
    costs: list[list[Cost]] = [[] for _ in jobs]
    for _ in range(rounds + 1):
        for runs, (command, folder) in zip(costs, jobs, strict=True):
            with tempfile.TemporaryDirectory() as copy:
                runs.append(once(command, shutil.copytree(folder, Path(copy, "workspace"))))
    ours, baseline = (Cost(*map(statistics.median, zip(*runs[1:], strict=True))) for runs in costs)
    ratio = ours.seconds / baseline.seconds
    shown = f"{1 / ratio:.1f} times faster" if ratio < 0.2 else f"{ratio:.2f} of it"
    print(f"{label:24}{ours} | baseline {baseline} | {shown} (target: {target})", flush=True)


def with_ten_times_the_locks(workspace: Path, folder: Path) -> Path:
    shutil.copytree(workspace, folder)
    config = folder / "depsets/layers.toml"
    for minor in (12, 13):
        for copy in range(9):
            backend = f"py3{minor}-{copy}"
            config.write_text(f'{config.read_text()}[backends.{backend}]\npython = "3.{minor}"\n')
            for lock in workspace.glob(f"locks/*-py3{minor}.txt"):
                shutil.copy(lock, folder / "locks" / lock.name.replace(f"py3{minor}", backend))
    once(["pins", "compile"], folder)
    return folder


def with_files_to_scan(folder: Path, count: int) -> Path:
    folder.mkdir()
    for number in range(1, count // 2 + 1):
        (folder / f"serve_{number}.sh").write_text(LAUNCH.format(number=number))
        (folder / f"client_{number}.py").write_text(CODE.format(number=number))
    return folder


def run(jobs: list[str], folder: Path) -> None:
    plain, compiled = folder / "plain", folder / "compiled"
    once([str(LAYERED / "make.sh"), "hard", "native", str(plain)], folder)
    once(["pins", "compile"], shutil.copytree(plain, compiled))
    online, offline = (SERIAL, plain), ([*SERIAL, "--offline"], plain)
    check, unchanged = ["pins", "check"], ["pins", "compile"]
    # No verdict can be stored below a device, so each such run is a first one.
    forgetful = ["env", f"PINS_CACHE_DIR={os.devnull}"]
    if "check" in jobs:
        compare("check", "40 times faster, under 60 MB", 5, (check, compiled), offline)
        compare("check, first run", "20 times faster", 5, ([*forgetful, *check], compiled), offline)
    if "compile" in jobs:
        compare("compile, no change", "40 times faster", 5, (unchanged, compiled), offline)
        first = [*forgetful, *unchanged]
        compare("compile, first run", "20 times faster", 5, (first, compiled), offline)
    if "resolve" in jobs:
        compare("compile --check", "0.5", 3, (["pins", "compile", "--check"], compiled), online)
    if "bump" in jobs:
        bump = ["pins", "bump", "vllm", "0.29.0", "--no-scan"]
        compare("hard bump --no-scan", "0.4", 3, (bump, plain), online)
    if "outdated" in jobs:
        # There are ten releases from 0.22.0 to this cut-off.
        once(["pins", "bump", "vllm", "0.22.0"], shutil.copytree(compiled, folder / "later"))
        dry_run = (["pins", "bump", "vllm", "0.29.0", "--dry-run"], folder / "later")
        compare("outdated", "3 dry runs", 1, (["pins", "outdated"], folder / "later"), dry_run)
    if "strip" in jobs and not RAY_CONSTRAINTS.exists():
        print(f"strip: not measured, since {RAY_CONSTRAINTS} is absent")
    elif "strip" in jobs:
        (folder / "strip").mkdir()
        (folder / "strip/overrides.txt").write_text("torch==2.6.0\nclick==8.5.0\nnumpy>=2\n")
        strip = ["pins", "strip", str(RAY_CONSTRAINTS), "--overrides", "overrides.txt", "-o", "out"]
        click = [sys.executable, "-c", "import click"]
        compare("strip", "1.5", 31, (strip, folder / "strip"), (click, folder / "strip"))
    if "scale" in jobs:
        target = "12, and 3 times the memory"
        large = with_ten_times_the_locks(compiled, folder / "large")
        for label, command in (("check", check), ("compile", unchanged)):
            compare(f"{label}, 80 locks to 8", target, 3, (command, large), (command, compiled))
            first = [*forgetful, *command]
            compare("  the same, first run", target, 3, (first, large), (first, compiled))
        scan = ["pins", "scan", "--with", "vllm==0.29.0"]
        many, few = (with_files_to_scan(folder / f"scan-{count}", count) for count in (2000, 200))
        compare("scan, 2000 files to 200", target, 3, (scan, many), (scan, few))


def main() -> None:
    every = ["check", "compile", "resolve", "bump", "outdated", "strip", "scale"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=f"any of: {', '.join(every)}")
    jobs = parser.parse_args().jobs or every
    if unknown := set(jobs) - set(every):
        parser.error(f"no job is named {min(unknown)}")
    os.environ["PATH"] = sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]
    # An installed package has its bytecode; without it each start would measure the compiler.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    with tempfile.TemporaryDirectory() as folder:
        run(jobs, Path(folder))


if __name__ == "__main__":
    main()
