"""The scan of a lock's packages, beside what happens when the lock is installed and imported.

Needs the package index, Linux on x86, gcc, Python 3.12 and 25 GB of disk.
It runs the code that it installs, without a network.
Run: python benchmarks/packages.py FOLDER [CASE...]
FOLDER keeps each case's lock and import outcomes, so a second run installs nothing.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from uv import find_uv_bin

PYTHON, PLATFORM = "3.12", "x86_64-manylinux_2_31"
CODES = ("broken-import", "broken-call", "missing-library", "missing-symbol")
LACKS = (
    r"cannot import name '(?P<name>\w+)' from '(?P<module>[\w.]+)'",
    r"module '(?P<module>[\w.]+)' has no attribute '(?P<name>\w+)'",
    r"No module named '(?P<module>\w+\.[\w.]+)'",
)
PLACE = re.compile(r"\((\S+?\.(?:py|so[.\d]*))[:) ]")
NO_DEVICE = 100
# No network, no other process in sight, and no CUDA toolkit from the machine's library cache.
ISOLATED = [
    *("unshare", "--map-root-user", "--net", "--pid", "--fork", "--kill-child"),
    *("/lib64/ld-linux-x86-64.so.2", "--inhibit-cache"),
]


class Case(NamedTuple):
    """A lock to make. The first requirement must be an exact pin."""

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


def ask_pins(folder: Path, subject: str) -> tuple[list[dict], str]:
    """The findings, and all that was said, with the breaks that nothing reaches."""
    findings, said = [], ""
    for command in (["scan", "--dependencies", "-v", f"--with={subject}"], ["check", "--deep"]):
        pins = [sys.executable, "-m", "engine_pins", *command, "--format=json"]
        done = subprocess.run(pins, cwd=folder, capture_output=True, text=True)
        if not done.stdout:
            sys.exit(done.stderr)
        found = json.loads(done.stdout)["findings"]
        findings += [finding for finding in found if finding["code"] in CODES]
        said += "".join(line for line in done.stderr.splitlines(True) if "not reached" in line)
    return findings, said + "\n".join(finding["message"] for finding in findings)


def mismatch(outcome: dict, owners: dict[str, set[str]]) -> tuple[str, str] | None:
    """For a failure that another package's version causes: where it starts, and what it lacks."""
    error = outcome["error"]
    if compiled := re.search(r"/site-packages/(\w+)/\S+: undefined symbol: _Z", error["message"]):
        return compiled[1], "doesn't export"
    if library := re.match(r"libcudart\.so\.\d+", error["message"]):
        return ("", library[0])
    found = next(filter(None, (re.match(shape, error["message"]) for shape in LACKS)), None)
    if not found or not error["frames"]:
        return None
    folders = error["frames"][-1][0].removesuffix(".py").split("/")
    module, name = found["module"], found.groupdict().get("name")
    top_level = module.partition(".")[0]
    is_optional = not name and module.count(".") == 1 and len(owners.get(top_level, ())) > 1
    if top_level in folders[:1] + folders[2:3] or top_level in sys.stdlib_module_names:
        return None
    if name in sys.stdlib_module_names:
        return None  # Another system's module, by way of six.
    return None if is_optional else (folders[0], name or module)


def compare(name: str, folder: Path) -> None:
    outcomes = [json.loads(line) for line in (folder / "imports.jsonl").open()]
    owners: dict[str, set[str]] = {}
    for outcome in outcomes:
        owners.setdefault(outcome["path"].partition("/")[0], set()).add(outcome["package"])
    failures = Counter(mismatch(outcome, owners) for outcome in outcomes if outcome["error"])
    del failures[None]
    findings, said = ask_pins(folder, CASES[name].requirements.split()[0])

    def is_said(importer: str, lacked: str) -> bool:
        return any(f"({importer}" in line and lacked in line for line in said.splitlines())

    missed = {cause: count for cause, count in failures.items() if not is_said(*cause)}
    loads = {outcome["path"] for outcome in outcomes if not outcome["error"]}
    errors = [finding["message"] for finding in findings if finding["severity"] == "error"]
    false = [message for message in errors if PLACE.search(message)[1] in loads]
    print(
        f"{name}: {len(outcomes)} files loaded; {len(errors)} errors, {len(false)} false; "
        f"{len(findings) - len(errors)} warnings; "
        f"found {len(failures) - len(missed)} of {len(failures)} causes, "
        f"{failures.total() - sum(missed.values())} of {failures.total()} failing files"
    )
    for message in false:
        print("  false:", message)
    for cause, count in missed.items():
        print("  missed:", *cause, f"({count})")
    for finding in findings:
        print(f"  {finding['severity']}:", finding["message"], flush=True)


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
        compare(name, folder)


if __name__ == "__main__":
    main()
