"""The scan of a lock's packages, beside what happens when the lock is installed and imported.

Needs the package index, Python 3.12 and 10 GB of disk, and runs the code that it installs.
Run: python benchmarks/packages.py FOLDER [CASE...]
FOLDER keeps each case's lock and import outcomes, so a second run installs nothing.
"""

import argparse
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

from uv import find_uv_bin

PYTHON, PLATFORM = "3.12", "x86_64-manylinux_2_31"
NO_DEVICE = 100
# No network, no other process in sight, and no CUDA toolkit from the machine's library cache.
ISOLATED = [
    *("unshare", "--map-root-user", "--net", "--pid", "--fork", "--kill-child"),
    *("/lib64/ld-linux-x86-64.so.2", "--inhibit-cache"),
]


class Case(NamedTuple):
    """A lock to make. The first requirement is scanned as an engine."""

    requirements: str
    cutoff: str = "2026-09-15"
    overrides: str = ""


CASES = {
    "flask": Case("flask==2.0.3 werkzeug==3.0.0 black==22.1.0 click==8.1.0"),
    "jinja2": Case("jinja2==2.11.3 markupsafe==2.1.5 requests-toolbelt==0.10.1 urllib3==2.0.2"),
    "gensim": Case("gensim==4.3.3 scipy==1.13.0", overrides="scipy==1.13.0"),
    "vllm-0.12": Case("vllm==0.12.0 trl==0.25.0", "2025-12-09"),
    "vllm-0.29": Case("vllm[audio]==0.29.0"),
    "kernels": Case(
        "trl==0.7.10 transformers==4.39.0 torchaudio==2.8.0 torchvision==0.22.0 xformers==0.0.30",
        "2025-12-09",
        overrides="torch==2.9.0",
    ),
    "audio": Case(
        "sentence-transformers==2.2.2 huggingface-hub==0.26.0 torchaudio==2.11.0 torch==2.9.0",
        "2026-05-12",
    ),
    "vllm-0.16": Case("vllm==0.16.0 peft trl==0.25.0"),
    "sglang": Case("sglang==0.5.4"),
}


def uv(folder: Path, *arguments: str) -> None:
    environment = {**os.environ, "UV_PYTHON_DOWNLOADS": "never"}
    subprocess.run([find_uv_bin(), "-q", *arguments], cwd=folder, env=environment, check=True)


def make_lock(case: Case, folder: Path) -> None:
    (folder / "lock.in").write_text("\n".join(case.requirements.split()))
    (folder / "overrides.txt").write_text(case.overrides)
    target = [f"--python-version={PYTHON}", f"--python-platform={PLATFORM}"]
    limits = [f"--exclude-newer={case.cutoff}T00:00:00Z", "--override=overrides.txt"]
    uv(folder, "pip", "compile", "lock.in", "-o", "lock.txt", *target, *limits)


def import_everything(folder: Path, python: str) -> None:
    with tempfile.TemporaryDirectory(dir=folder) as temporary:
        scratch = Path(temporary)
        inside = str(scratch / "venv/bin/python")
        uv(scratch, "venv", f"--python={python}", "venv")
        install = ["--no-deps", f"--cache-dir={scratch / 'cache'}", f"--python={inside}"]
        uv(folder, "pip", "install", *install, "-r", "lock.txt")
        build_driver(scratch)
        environment = {"HOME": temporary, "PATH": os.defpath, "LD_LIBRARY_PATH": temporary}
        command = [*ISOLATED, inside, "-I", Path(__file__).with_name("import_all.py").resolve()]
        draft = scratch / "imports.jsonl"
        with draft.open("w") as out:
            subprocess.run(command, cwd=scratch, env=environment, stdout=out, check=True)
        shutil.move(draft, folder)


def build_driver(scratch: Path) -> None:
    """A CUDA driver that finds no device, so that what links to one loads on a CPU."""
    libraries = [path for path in (scratch / "venv/lib").rglob("*.so*") if path.is_file()]
    needed = subprocess.run(["nm", "-Du", *libraries], capture_output=True, text=True).stdout
    names = sorted(set(re.findall(r" U (cu[A-Z]\w+)", needed)))
    source = "".join(f"int {name}() {{ return {NO_DEVICE}; }}\n" for name in names)
    command = ["gcc", "-shared", "-xc", "-", "-o", "libcuda.so.1", "-Wl,-soname,libcuda.so.1"]
    subprocess.run(command, input=source, text=True, cwd=scratch, check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--python", default=PYTHON, help="the interpreter to install into")
    arguments = parser.parse_args()
    for name in arguments.cases or CASES:
        folder = arguments.folder.resolve() / name
        folder.mkdir(parents=True, exist_ok=True)
        if not (folder / "imports.jsonl").exists():
            make_lock(CASES[name], folder)
            import_everything(folder, arguments.python)


if __name__ == "__main__":
    main()
