"""A scenario's one depset as each of the other kinds of lock.

Each takes the scenario's files, and says what a step is to expect there.
"""

import json
import re

from support.other_tools import uv_header

RAYDEPSETS = """
depsets:
  - name: app
    operation: compile
    requirements: [app.in]
    constraints: [made.txt, bounds.txt]
    output: app.txt
    append_flags: [--override overrides.txt]
    pre_hooks: [pins strip base.txt --overrides overrides.txt --repins repins.txt -o made.txt]
"""
COMMAND = "app.in -c base.txt -c repins.txt -c bounds.txt --override overrides.txt -o app.txt"
PROJECT = '[project]\nname = "scenario"\nversion = "0"\nrequires-python = ">=3.9"\n'
ARRAYS = {
    "dependencies": ["app.in"],
    "[tool.uv]\nconstraint-dependencies": ["base.txt", "repins.txt", "bounds.txt"],
    "override-dependencies": ["overrides.txt"],
}


class Raydepsets:
    """It has the same files, so it must give the same bytes."""

    def __init__(self, project):
        self.project = project

    def write(self, files):
        files = dict(files)
        if files.pop("depsets/pins.toml", None):
            self.start()
        self.project.write(files)

    def start(self):
        self.project.write({"app.depsets.yaml": RAYDEPSETS})

    def translate(self, step, run):
        return step


class Compiled(Raydepsets):
    """With no repins file, a constraint is edited in place."""

    def start(self):
        self.project.write({"app.txt": uv_header(COMMAND)})

    def translate(self, step, run):
        return _without(step, "file", "has", "lacks")


class UvProject:
    """Each line becomes a string of pyproject.toml, with its comment."""

    def __init__(self, project):
        self.project = project

    def write(self, files):
        if "depsets/pins.toml" in files:
            self.project.write({"uv.lock": 'version = 1\nrequires-python = ">=3.9"\n'})
            text = PROJECT + "".join(f"{key} = [\n]\n" for key in ARRAYS)
        else:
            text = self.project.read("pyproject.toml")
        for key, names in ARRAYS.items():
            if any(name in files for name in names):
                lines = "".join(_strings(files.get(name, "")) for name in names)
                array = re.compile(rf"(?ms)^{re.escape(key)} = \[\n.*?^\]")
                text = array.sub(f"{key} = [\n{lines}]", text, count=1)
        taken = {"depsets/pins.toml", *(name for names in ARRAYS.values() for name in names)}
        others = {name: content for name, content in files.items() if name not in taken}
        self.project.write({"pyproject.toml": text, **others})

    def translate(self, step, run):
        """The findings are the same but for their places."""
        if "findings" in step:
            shown = map("{severity}[{code}] {message}".format_map, run.findings)
            assert sorted(shown) == sorted(text.partition(" ")[2] for text in step["findings"])
        locked = {"uv.lock": step["locked"]["app.txt"]} if "locked" in step else {}
        return _without(step, "file", "has", "lacks", "findings") | {"locked": locked}


def _strings(text):
    lines = []
    for line in text.splitlines():
        requirement, mark, comment = (part.strip() for part in line.partition("#"))
        if requirement:
            lines.append(f"  {json.dumps(requirement)},  {mark} {comment}\n")
        elif line.startswith("#"):
            lines.append(f"  {line}\n")
    return "".join(lines)


def _without(step, *keys):
    return {key: value for key, value in step.items() if key not in keys}


KINDS = {"raydepsets": Raydepsets, "compiled": Compiled, "uv-project": UvProject}
