"""Imports the modules of the environment that runs it, and prints each outcome as a JSON line.

It runs the installed packages' code, so use it only in a scratch environment.
"""

import ctypes
import importlib
import importlib.metadata
import json
import os
import re
import resource
import signal
import sys
import tempfile
import traceback
from contextlib import suppress
from pathlib import Path

SLOW_TO_IMPORT = ("torch", "torch._dynamo", "transformers.modeling_utils", "vllm.config")
NOT_FOR_IMPORT = re.compile(
    r"(^|\.)(tests?|conftest|test_\w+|__main__|setup|examples?|benchmarks?)(\.|$)"
)
IMPORTED = re.compile(rb"^\s*(?:from|import) +(\w+)", re.MULTILINE)
SECONDS_PER_MODULE = 180
MAX_KB_PER_CHILD = 2_000_000


def installed_files():
    """Each Python file and shared library, with the package that installed it."""
    owners = {}
    for distribution in importlib.metadata.distributions():
        name = re.sub(r"[-_.]+", "-", distribution.name).lower()
        for file in distribution.files or ():
            if file.suffix in (".py", ".so"):
                owners[str(file)] = name
    return owners


def module_of(path):
    return path.partition(".")[0].removesuffix("/__init__").replace("/", ".")


def worth_loading(owners, site):
    """By package: compiled files, and modules that name another package. No other can mismatch."""
    top_levels = {}
    for path, package in owners.items():
        top_levels.setdefault(module_of(path).partition(".")[0], set()).add(package)
    wanted = {}
    for path, package in sorted(owners.items()):
        module = module_of(path)
        if NOT_FOR_IMPORT.search(module) or not module.replace(".", "_").isidentifier():
            continue
        if path.endswith(".py"):
            names = {name.decode() for name in IMPORTED.findall((site / path).read_bytes())}
            if not any(top_levels.get(name, set()) - {package} for name in names):
                continue
        wanted.setdefault(package, []).append(path)
    return wanted


def load(path, site):
    """None, or the error with the files that it passed through."""
    signal.alarm(SECONDS_PER_MODULE)
    try:
        if path.endswith(".so"):
            ctypes.CDLL(str(site / path), os.RTLD_NOW)
        else:
            importlib.import_module(module_of(path))
    except BaseException as error:
        while error.__cause__:
            error = error.__cause__
        frames = []
        for frame in traceback.extract_tb(error.__traceback__):
            if frame.filename.startswith(str(site)):
                frames.append((os.path.relpath(frame.filename, site), frame.lineno, frame.name))
        return {"type": type(error).__name__, "message": str(error)[:600], "frames": frames}
    return None


def load_in_a_child(paths, site):
    """The outcomes up to the first file that ends the process, or fills it."""
    with tempfile.TemporaryFile("w+") as outcomes:
        if not (child := os.fork()):
            for path in paths:
                print(json.dumps(load(path, site)), file=outcomes, flush=True)
                if resource.getrusage(resource.RUSAGE_SELF).ru_maxrss > MAX_KB_PER_CHILD:
                    break
            os._exit(0)
        os.waitpid(child, 0)
        outcomes.seek(0)
        return [json.loads(line) for line in outcomes][: len(paths)]


def main():
    report = os.fdopen(os.dup(1), "w")
    for stream in (0, 1, 2):
        os.dup2(os.open(os.devnull, os.O_RDWR), stream)
    site = Path(next(folder for folder in sys.path if folder.endswith("site-packages")))
    for module in SLOW_TO_IMPORT:
        with suppress(Exception):
            importlib.import_module(module)
    owners = installed_files()
    for package, paths in worth_loading(owners, site).items():
        while paths:
            errors = load_in_a_child(paths, site) or [
                {"type": "crash", "message": "", "frames": []}
            ]
            for path, error in zip(paths, errors, strict=False):
                print(json.dumps({"package": package, "path": path, "error": error}), file=report)
            report.flush()
            paths = paths[len(errors) :]


if __name__ == "__main__":
    main()
