"""`pins scan --dependencies` on vllm and its lock, beside griffe loading vllm and transformers.

Needs the package index. Run: python benchmarks/scan.py [--no-griffe]
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from uv import find_uv_bin

from engine_pins.formats.locks import parse_lock
from engine_pins.formats.target import Target
from engine_pins.index.access import load_access
from engine_pins.index.client import Index

ENGINE = "vllm[audio]==0.29.0"
CUTOFF = "2026-09-15T00:00:00Z"
TARGET = Target("3.12", "x86_64-manylinux_2_31")
TARGET_OPTIONS = [f"--python-version={TARGET.python}", f"--python-platform={TARGET.platform}"]

# The command itself, with a count of what its index client downloads.
SCAN = """
import atexit, sys
from engine_pins.cli.main import main
from engine_pins.index.client import Index

made, original = [], Index.__init__
Index.__init__ = lambda self, access: made.append(self) or original(self, access)
atexit.register(lambda: print(sum(index.bytes_downloaded for index in made), file=sys.stderr))
main(["scan", "--dependencies", "--format=json"])
"""
LOAD = """
import griffe
for package in ("vllm", "transformers"):
    griffe.load(package, search_paths=["packages"], allow_inspection=False)
"""


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_mb: float
    stdout: str
    stderr: str

    def __str__(self) -> str:
        return f"{self.seconds:6.1f} s  {self.cpu_seconds:6.1f} s CPU  {self.peak_mb:5.0f} MB"


def measure(code: str, folder: Path, **variables: str) -> Cost:
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        start = time.perf_counter()
        environment = {**os.environ, **variables}
        command = [sys.executable, "-c", code]
        child = subprocess.Popen(command, cwd=folder, env=environment, stdout=out, stderr=err)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
        out.seek(0), err.seek(0)
        peak = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
        cost = Cost(seconds, usage.ru_utime + usage.ru_stime, peak, out.read(), err.read())
    # A scan exits 1 with its report; a crash has none.
    if status and not cost.stdout:
        sys.exit(cost.stderr)
    return cost


def uv(folder: Path, *arguments: str) -> None:
    environment = {**os.environ, "UV_PYTHON_DOWNLOADS": "never"}
    subprocess.run([find_uv_bin(), "-q", *arguments], cwd=folder, env=environment, check=True)


def make_lock(folder: Path) -> dict[str, str]:
    (folder / "llm.in").write_text(f"{ENGINE}\n")
    options = [*TARGET_OPTIONS, f"--exclude-newer={CUTOFF}", "--only-binary=:all:"]
    uv(folder, "pip", "compile", "llm.in", "-o", "llm.txt", *options)
    lock = folder / "llm.txt"
    return parse_lock(lock.read_bytes(), lock).versions(TARGET)


def wheel_bytes(folder: Path, versions: dict[str, str]) -> int:
    """Wheels whose size the index doesn't list count as nothing, which only raises the share."""
    index = Index(load_access(folder))
    releases = filter(None, (index.release(*pin) for pin in versions.items()))
    return sum(release.best_file(TARGET).size or 0 for release in releases)


def load_with_griffe(folder: Path, versions: dict[str, str]) -> Cost:
    pins = [f"{name}=={versions[name]}" for name in ("vllm", "transformers")]
    uv(folder, "pip", "install", "--no-deps", "--target=packages", *TARGET_OPTIONS, *pins)
    uv(folder, "pip", "install", "--target=tools", f"--python={sys.executable}", "griffe")
    return measure(LOAD, folder, PYTHONPATH="tools")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--no-griffe", action="store_true", help="skip the slow comparison")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        workspace, cache = Path(temporary, "workspace"), str(Path(temporary, "cache"))
        workspace.mkdir()
        versions = make_lock(workspace)
        cold = measure(SCAN, workspace, PINS_CACHE_DIR=cache)
        warm = measure(SCAN, workspace, PINS_CACHE_DIR=cache)
        if warm.stdout != cold.stdout:
            sys.exit("the warm scan's report differs from the cold one's")
        downloaded, total = int(cold.stderr.split()[-1]), wheel_bytes(workspace, versions)

        print(f"{len(versions)} packages, {len(json.loads(cold.stdout)['findings'])} findings")
        print(f"cold scan  {cold}  (target: under 500 MB)")
        print(f"warm scan  {warm}")
        print(
            f"downloaded {downloaded / 1e6:.0f} of {total / 1e6:.0f} MB: "
            f"{downloaded / max(total, 1):.1%} (target: under 5%)"
        )
        print(ratio("cold / warm", cold, warm, "at least 10"), flush=True)
        if not arguments.no_griffe:
            griffe = load_with_griffe(Path(temporary), versions)
            print(f"griffe     {griffe}")
            print(ratio("cold / griffe", cold, griffe, "at most 0.5"))


def ratio(label: str, first: Cost, second: Cost, target: str) -> str:
    wall, cpu = first.seconds / second.seconds, first.cpu_seconds / second.cpu_seconds
    return f"{label}: {wall:.2f}, by CPU time {cpu:.2f} (target: {target})"


if __name__ == "__main__":
    main()
