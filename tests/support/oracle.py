"""The static view's answers, beside what really importing gives in a virtual environment."""

import json
import re
import subprocess
import sys
from pathlib import Path

from uv import find_uv_bin

from engine_pins.scan.view.installation import Installation
from engine_pins.scan.view.modules import View

_NOT_FOR_IMPORT = re.compile(r"(^|\.)(__main__|tests?|conftest)(\.|$)")
_PROBE = """
import json, sys, warnings
warnings.simplefilter("ignore")

def works(statement):
    try:
        exec(statement, {})
    except (ImportError, AttributeError) as error:
        return False if is_about(statement, error) else None
    except BaseException:
        return None
    return True

def is_about(statement, error):
    # An optional dependency that isn't installed says nothing about the name.
    top_level = statement.split()[1].split(".")[0]
    missing = error.name if isinstance(error, ModuleNotFoundError) else None
    return not missing or missing.split(".")[0] == top_level

truth = {}
for module, names in json.load(sys.stdin).items():
    if works(f"import {module}"):
        listed = [name for name in vars(sys.modules[module]) if name.isidentifier()]
        found = {name: works(f"from {module} import {name}") for name in {*names, *listed}}
        truth[module] = found
json.dump(truth, open(sys.argv[1], "w"))
"""


def install(folder, requirements):
    """A virtual environment's interpreter, and the versions in it."""
    uv, python = find_uv_bin(), Path(folder) / "bin" / "python"
    subprocess.run([uv, "venv", "-q", "--python", sys.executable, folder], check=True)
    subprocess.run([uv, "pip", "install", "-q", "--python", python, *requirements], check=True)
    listing = subprocess.check_output(
        [uv, "pip", "list", "-q", "--python", python, "--format=json"]
    )
    return python, {entry["name"].lower(): entry["version"] for entry in json.loads(listing)}


def compare(index, python, versions, package, every=1):
    """The answers that importing contradicts, and how many of each answer there were."""
    installation = Installation(index, versions, [package])
    layout, view = installation.require(package), View(installation)
    # Every word of a module's text is asked for: most of them are near misses.
    questions = {
        module: sorted({*re.findall(r"[A-Za-z]\w+", layout.archive.read(path).decode()), "nil"})
        for module, path in list(layout.sources().items())[::every]
        if not _NOT_FOR_IMPORT.search(module)
    }
    result = python.parent / "truth.json"
    command = [python, "-I", "-c", _PROBE, result]
    subprocess.run(command, input=json.dumps(questions).encode(), capture_output=True, check=True)

    wrong, counts = [], {True: 0, False: 0, None: 0}
    for module, names in json.loads(result.read_text()).items():
        for name, exists in names.items():
            answer = view.name_exists(module, name)
            counts[answer] += 1
            if None not in (answer, exists) and answer != exists:
                wrong.append(f"{module}.{name} is {exists}")
    return wrong, counts
