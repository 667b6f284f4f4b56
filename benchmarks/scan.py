"""The scans of vllm's lock, beside griffe loading vllm and transformers.

Needs the package index. Run: python benchmarks/scan.py [engine] [lock] [bump] [scaling]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path
from typing import NamedTuple

from uv import find_uv_bin

from engine_pins.formats.locks import parse_lock
from engine_pins.formats.target import Target
from engine_pins.index.access import load_access
from engine_pins.index.client import Index

ENGINE = "vllm[audio]==0.29.0"
JOBS = ("engine", "lock", "bump", "scaling")
CUTOFF = "2026-09-15T00:00:00Z"
TARGET = Target("3.12", "x86_64-manylinux_2_31")
TARGET_OPTIONS = [f"--python-version={TARGET.python}", f"--python-platform={TARGET.platform}"]

# Counts what the index client downloads.
COUNTED = """
import atexit, sys
from engine_pins.index.client import Index

made, original = [], Index.__init__
Index.__init__ = lambda self, access: made.append(self) or original(self, access)
atexit.register(lambda: print(sum(index.bytes_downloaded for index in made), file=sys.stderr))
"""
COMMAND = COUNTED + "from engine_pins.cli.main import main\nmain({!r})"
SCAN_LOCK = COMMAND.format(["scan", "--dependencies", "--format=json"])
BUMP = COMMAND.format(["bump", "vllm", "0.29.0", "--dry-run", "--format=json"])
# The engine's own imports, at the locked releases and at the newest, as `pins outdated` asks.
SCAN_ENGINE = f"""{COUNTED}
from pathlib import Path
from engine_pins.formats.locks import parse_lock
from engine_pins.formats.target import Target
from engine_pins.index.access import load_access
from engine_pins.scan.dependencies.lock import ScannedLock
from engine_pins.scan.dependencies.run import scan_bump

target, path = {TARGET!r}, Path("llm.txt")
versions = parse_lock(path.read_bytes(), path).versions(target)
index = Index(load_access(Path.cwd())).with_options(target=target, exclude_newer={CUTOFF!r})
print(scan_bump(ScannedLock(index, versions, ["vllm"], dict(vllm=["audio"])), versions))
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


def cold_and_warm(label: str, code: str, folder: Path, total_bytes: int) -> Cost:
    with tempfile.TemporaryDirectory() as cache:
        cold = measure(code, folder, PINS_CACHE_DIR=cache)
        warm = measure(code, folder, PINS_CACHE_DIR=cache)
    if warm.stdout != cold.stdout:
        sys.exit(f"{label}: the warm report differs from the cold one")
    downloaded = int(cold.stderr.split()[-1])
    share = f"{downloaded / 1e6:.0f} MB, {downloaded / max(total_bytes, 1):.1%} of the wheels"
    print(f"{label}, cold  {cold}  downloaded {share}\n{label}, warm  {warm}", flush=True)
    return cold


def made_up_lock(folder: Path, count: int) -> None:
    """Packages of 100 modules, each of which imports from the package before it and calls it."""
    (folder / "wheels").mkdir(parents=True)
    for number in range(count):
        info = f"p{number}-1.dist-info"
        with zipfile.ZipFile(folder / f"wheels/p{number}-1-py3-none-any.whl", "w") as wheel:
            wheel.writestr(
                f"{info}/METADATA", f"Metadata-Version: 2.1\nName: p{number}\nVersion: 1"
            )
            wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nTag: py3-none-any")
            for part in range(100):
                text = f"from p{max(number - 1, 0)}.m{part} import f0 as other\n"
                text += "".join(f"def f{n}(a=1):\n    return other(a=a)\n" for n in range(50))
                wheel.writestr(f"p{number}/m{part}.py", text)
    (folder / "uv.toml").write_text('find-links = ["wheels"]\nno-index = true\n')
    (folder / "llm.in").write_text("".join(f"p{number}\n" for number in range(count)))
    uv(folder, "pip", "compile", "llm.in", "-o", "llm.txt", *TARGET_OPTIONS)


def scaling(temporary: Path) -> None:
    costs = []
    for count in (20, 200):
        folder = temporary / f"made-up-{count}"
        made_up_lock(folder, count)
        code = COMMAND.format(["scan", "--dependencies", "--with=p0==1", "--format=json"])
        costs.append(measure(code, folder, PINS_CACHE_DIR=str(temporary / f"cache-{count}")))
        print(f"{count} packages  {costs[-1]}")
    print(ratio("ten times the lock", costs[1], costs[0], "at most 12"))
    print(f"memory: {costs[1].peak_mb / costs[0].peak_mb:.2f} (target: at most 3)")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", help=f"of {', '.join(JOBS)}; all by default")
    parser.add_argument("--no-griffe", action="store_true", help="skip the slow comparison")
    arguments = parser.parse_args()
    jobs = set(arguments.jobs or JOBS)
    with tempfile.TemporaryDirectory() as name:
        temporary, workspace = Path(name), Path(name, "workspace")
        if "scaling" in jobs:
            scaling(temporary)
        if jobs == {"scaling"}:
            return
        workspace.mkdir()
        versions = make_lock(workspace)
        total = wheel_bytes(workspace, versions)
        if "engine" in jobs:
            cold = cold_and_warm("the engine's imports", SCAN_ENGINE, workspace, total)
            if not arguments.no_griffe:
                griffe = load_with_griffe(temporary, versions)
                print(f"griffe  {griffe}\n{ratio('cold / griffe', cold, griffe, 'at most 0.2')}")
        if "lock" in jobs:
            cold_and_warm("the whole lock", SCAN_LOCK, workspace, total)
        if "bump" in jobs:
            hard = temporary / "hard"
            script = Path(__file__).parent / "layered/make.sh"
            subprocess.run([script, "hard", "native", hard], check=True, capture_output=True)
            measure(COMMAND.format(["compile"]), hard)
            cold_and_warm("the hard bump", BUMP, hard, total)
            print("(targets: 90 s cold, 25 s warm, 600 MB, 10% of the wheels)")


def ratio(label: str, first: Cost, second: Cost, target: str) -> str:
    wall, cpu = first.seconds / second.seconds, first.cpu_seconds / second.cpu_seconds
    return f"{label}: {wall:.2f}, by CPU time {cpu:.2f} (target: {target})"


if __name__ == "__main__":
    main()
