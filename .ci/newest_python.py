"""Print the path of the newest Python that pyproject.toml's classifiers name and that can be had.

Usage: newest_python.py FOLDER, where one may be installed.
"""

import os
import shutil
import subprocess
import sys
import tomllib
from collections.abc import Iterator
from pathlib import Path

PREFIX = "Programming Language :: Python :: "


def candidates(version: str, folder: str) -> Iterator[str]:
    # pyenv's shims refuse a version that isn't selected, so look behind them too.
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
    found = [shutil.which(f"python{version}"), *pyenv.glob(f"versions/{version}.*/bin/python")]
    yield from (str(path) for path in found if path)
    if shutil.which("micromamba"):
        create = ["micromamba", "create", "-qyp", folder, "-c", "conda-forge", f"python={version}"]
        if subprocess.run(create, stdout=sys.stderr).returncode == 0:
            yield f"{folder}/bin/python"


def main() -> None:
    classifiers = tomllib.loads(Path("pyproject.toml").read_text())["project"]["classifiers"]
    versions = [item.removeprefix(PREFIX) for item in classifiers if item.startswith(PREFIX)]
    for version in reversed(versions):
        for python in candidates(version, sys.argv[1]):
            if subprocess.run([python, "--version"], capture_output=True).returncode == 0:
                print(python)
                return
        print(f"not tested: this machine has no Python {version}", file=sys.stderr)
    print(sys.executable)


if __name__ == "__main__":
    main()
