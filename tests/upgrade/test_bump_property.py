"""On random package graphs, plain uv confirms what a bump claims."""

import subprocess
import sys
from itertools import count

from hypothesis import example, given, settings
from hypothesis import strategies as st
from support.project import Project
from support.scenario import EMPTY_INPUTS, ONE_DEPSET, locked
from uv import find_uv_bin

LIBRARIES = ["a", "b", "c", "d"]
VERSIONS = [1, 2, 3]


def needs(names, specifiers):
    chosen = st.dictionaries(st.sampled_from(names), st.sampled_from(specifiers), max_size=3)
    return chosen.map(lambda pairs: [name + specifier for name, specifier in pairs.items()])


@st.composite
def graphs(draw):
    """Every first release suits the others, so there is a lock to start from."""
    graph = {("engine", 1): [], ("engine", 2): draw(needs(LIBRARIES, [">=2", ">=3", "==2"]))}
    for place, name in enumerate(LIBRARIES):
        others = LIBRARIES[:place] + LIBRARIES[place + 1 :]
        graph[name, 1] = draw(needs(others, ["", "<2", "<3"]))
        for version in VERSIONS[1:]:
            graph[name, version] = draw(needs(others, ["", ">=2", "<3"]))
    return graph


def resolves(lines):
    command = [find_uv_bin(), "pip", "compile", "-", "--no-config", "--python", sys.executable]
    done = subprocess.run(command, input="\n".join(lines), capture_output=True, text=True)
    assert done.returncode == 0 or "No solution" in done.stderr, done.stderr
    return done.returncode == 0


# uv moves `b` to take the newest `a`, though `a` 2 would do: `b` must be put back.
OVERSHOOT = {(name, version): [] for name in LIBRARIES for version in VERSIONS}
OVERSHOOT |= {("engine", 1): [], ("engine", 2): ["a>=2"], ("a", 3): ["b>=2"]}


def test_a_bump_resolves_and_no_blocker_can_be_put_back(index, tmp_path, monkeypatch):
    numbers = count()

    @settings(max_examples=10)
    @example(OVERSHOOT)
    @given(graphs())
    def check(graph):
        project = Project(tmp_path / str(next(numbers)))
        for variable in ("UV_CACHE_DIR", "PINS_CACHE_DIR"):
            monkeypatch.setenv(variable, f"{project.root}-{variable}")
        index.projects.clear()
        for (name, version), requires in graph.items():
            index.add(name, str(version), requires)
        base = {name: f"{name}==1" for name in LIBRARIES}
        project.write({"depsets/pins.toml": ONE_DEPSET, **EMPTY_INPUTS})
        project.write(
            {"app.in": "\n".join(["engine==1", *base]), "base.txt": "\n".join(base.values())}
        )
        assert project.pins("compile").code == 0

        run = project.json("bump", "engine", "2", "--no-scan")

        assert (run.code == 0) == resolves(["engine==2", *LIBRARIES])
        if run.code == 0:
            versions = locked(project, "app.txt")
            blockers = {finding["package"] for finding in run.findings}
            assert resolves(f"{name}=={version}" for name, version in versions.items())
            assert blockers == {name for name in LIBRARIES if versions[name] != "1"}
            kept = [name if name in blockers else pin for name, pin in base.items()]
            assert not any(resolves(["engine==2", *kept, base[name]]) for name in blockers)

    check()
