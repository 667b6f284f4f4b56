"""Scenarios as data: packages for the loopback index, a workspace, and commands to run in it.

A scenario is one top-level table of a file in tests/scenarios:

    packages  "name version" = [requirements], or a table of `LoopbackIndex.add` arguments
    files     path = text; depsets/pins.toml defaults to ONE_DEPSET
    steps     each may `publish` packages and `write` files, then `run` a command and expect:
              exit (default 0), codes, findings, says, locked, file, has, lacks, unchanged

Unless a scenario sets `compiled = false`, it starts with `pins compile`.

A scenario on the default depset that bumps is played on a uv project too, with the same results
(`support.kinds`). `kinds` lists others in place of those two, and PINS_TEST_KINDS=all plays every
kind but those in `never`, which can't express it.
 A step's `only` names the kinds that take the step.
"""

import os
import shlex
import tomllib
from pathlib import Path

from engine_pins.formats.locks import parse_lock
from engine_pins.formats.target import Target
from support.kinds import KINDS

FOLDER = Path(__file__).parent.parent / "scenarios"
ONE_DEPSET = """
[defaults]
constraints = ["base.txt"]
repins = ["repins.txt"]
bounds = ["bounds.txt"]
overrides = ["overrides.txt"]

[depsets.app]
requirements = ["app.in"]
output = "app.txt"
"""
EMPTY_INPUTS = dict.fromkeys(["base.txt", "repins.txt", "bounds.txt", "overrides.txt"], "")
STEP_KEYS = {"publish", "write", "run", "exit", "codes", "findings", "says"}
STEP_KEYS |= {"locked", "file", "has", "lacks", "unchanged", "only"}


def scenarios():
    return {
        f"{path.stem}/{name}": scenario
        for path in sorted(FOLDER.glob("*.toml"))
        for name, scenario in tomllib.loads(path.read_text("utf-8")).items()
    }


def kinds_of(scenario):
    steps = scenario["steps"]
    written = {*scenario["files"], *(name for step in steps for name in step.get("write", {}))}
    if "depsets/pins.toml" in written or not any("bump" in step["run"] for step in steps):
        return ["native"]
    if os.environ.get("PINS_TEST_KINDS") == "all":
        return [kind for kind in ("native", *KINDS) if kind not in scenario.get("never", ())]
    usual = [kind for kind in ("native", "uv-project") if kind not in scenario.get("never", ())]
    return scenario.get("kinds", usual)


def publish(index, packages):
    for release, details in packages.items():
        arguments = details if isinstance(details, dict) else {"requires": details}
        index.add(*release.split(), **arguments)


def locked(project, name):
    path = project.root / name
    return parse_lock(path.read_bytes(), path).versions(Target())


def play(scenario, project, index, kind="native"):
    publish(index, scenario["packages"])
    files = {"depsets/pins.toml": ONE_DEPSET, **EMPTY_INPUTS, **scenario["files"]}
    other = KINDS[kind](project) if kind in KINDS else None
    (other or project).write(files)
    if scenario.get("compiled", True):
        first = project.pins("compile")
        assert first.code == 0, first.stdout + first.stderr
    for step in scenario["steps"]:
        assert step.keys() <= STEP_KEYS
        publish(index, step.get("publish", {}))
        if kind not in step.get("only", [kind]):
            continue
        (other or project).write(step.get("write", {}))
        before = project.snapshot()
        run = project.json(*shlex.split(step["run"]))
        print(step["run"], run.stdout)  # Shown when the step fails.
        _expect(other.translate(step, run) if other else step, run, project)
        if step.get("unchanged", "exit" in step):
            assert project.snapshot() == before


def _expect(step, run, project):
    assert run.code == step.get("exit", 0), run.stdout
    if "codes" in step:
        assert run.codes == step["codes"]
    if "findings" in step:
        shown = "{path}:{line} {severity}[{code}] {message}".format_map
        assert [shown(finding) for finding in run.findings] == step["findings"]
    for text in step.get("says", ()):
        assert text in run.stdout
    for name, versions in step.get("locked", {}).items():
        found = locked(project, name)
        found.pop("scenario", None)  # A uv project's own package.
        assert found == versions
    for name, text in step.get("file", {}).items():
        assert (project.root / name).read_bytes().decode() == text
    for name, text in step.get("has", {}).items():
        assert text in project.read(name)
    for name, text in step.get("lacks", {}).items():
        assert text not in project.read(name)
