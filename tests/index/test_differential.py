"""On generated workspaces, `pins` makes what the lock's own tool makes, or stops with the cause.

PINS_SEEDS=400 runs it wide. Locks of pip-compile take part where PINS_PIP_COMPILE names that
program. The oracle of a native lock is uv without the settings that pick versions.
"""

import json
import os
import random
import shutil
import subprocess
from contextlib import ExitStack
from dataclasses import dataclass, field

import pytest
from support.loopback import LoopbackIndex
from support.other_tools import RAYDEPSETS_FLAGS
from support.project import Project
from support.workspaces import TARGET, inputs, locked
from uv import find_uv_bin

SEEDS = int(os.environ.get("PINS_SEEDS", "8"))
PIP_COMPILE = os.environ.get("PINS_PIP_COMPILE")
KINDS = ["native", "raydepsets", "uv-header", "uv-project", *["pip-compile"] * bool(PIP_COMPILE)]
PACKAGES = ("alpha", "beta", "gamma", "delta")
PICK_VERSIONS = ("resolution", "exclude-newer")


@dataclass
class Settings:
    """uv's and pip's settings, by the place that gives them."""

    variables: dict = field(default_factory=dict)
    project: dict = field(default_factory=dict)
    user: dict = field(default_factory=dict)
    lines: list = field(default_factory=list)


def fill(servers, dice):
    """The first server has every package. Versions differ, so that a lock shows its sources."""
    for number, server in enumerate(servers):
        for place, name in enumerate(PACKAGES):
            if number == 0 or dice.random() < 0.6:
                for major in dice.sample(range(1, 5), 2):
                    needs = [it for it in PACKAGES[place + 1 :] if dice.random() < 0.3]
                    day = dice.choice(["2026-01-01", "2026-01-01", "2026-08-01"])
                    server.add(name, f"{major}.{number}", needs, uploaded=day)


def choose_settings(kind, servers, dice):
    settings = Settings(user={"index-url": servers[0].url})
    if kind == "pip-compile":
        settings.variables["PIP_INDEX_URL"] = servers[0].url
    for number, server in enumerate(servers[1:]):
        dice.choice(ways_to_name(kind, settings, server, f"own{number}", dice))()
    choices = {
        "index-strategy": dice.choice(["unsafe-best-match", "unsafe-first-match"]),
        "resolution": "lowest-direct",
        "exclude-newer": "2026-06-01T00:00:00Z",
    }
    for name, value in choices.items():
        place = dice.choice(["variables", "project", "user", None, None, None])
        if place == "variables":
            settings.variables["UV_" + name.upper().replace("-", "_")] = value
        elif place:
            getattr(settings, place)[name] = value
    return settings


def ways_to_name(kind, settings, server, name, dice):
    links = f"{server.url}/{next(iter(server.projects), 'alpha')}/"

    def variable(key, value=server.url):
        return lambda: settings.variables.update({key: value})

    def table(place, **more):
        entry = {"name": name, "url": server.url, **more}
        return lambda: place.setdefault("index", []).append(entry)

    def line(option, value=server.url):
        return lambda: settings.lines.append(f"{option} {value}")

    def source():
        table(settings.project, explicit=True)()
        package = next(iter(server.projects), "alpha")
        settings.project.setdefault("sources", {})[package] = {"index": name}

    if kind == "pip-compile":
        return [variable("PIP_EXTRA_INDEX_URL"), line("--extra-index-url"), line("-f", links)]
    ways = [variable("UV_INDEX"), variable("UV_EXTRA_INDEX_URL"), variable("UV_DEFAULT_INDEX")]
    ways += [table(settings.project), table(settings.user), table(settings.project, default=True)]
    ways += [variable("UV_FIND_LINKS", links)]
    if kind == "uv-project":
        return [*ways, source, source]
    # A native lock asks the indexes of its own inputs first, where uv asks them last.
    return ways if kind == "native" else [*ways, line("--extra-index-url")]


def as_toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {as_toml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(as_toml, value))}]"
    return json.dumps(value)


def set_up(project, kind, wanted, settings, *, for_native_oracle=False):
    """Writes the files, and returns the variables."""

    def table(values, dropped=()):
        kept = {key: value for key, value in values.items() if key not in dropped}
        return "".join(f"{key} = {as_toml(value)}\n" for key, value in kept.items())

    dropped = PICK_VERSIONS if for_native_oracle else ()
    files = inputs(kind, " ".join(wanted))
    if kind == "uv-project":
        files["pyproject.toml"] += f"[tool.uv]\n{table(settings.project)}"
    else:
        files["uv.toml"] = table(settings.project, dropped[:1])
        files["app.in"] = "".join(f"{line}\n" for line in settings.lines) + files["app.in"]
    project.write(files | {".home/uv/uv.toml": table(settings.user, dropped)})
    hidden = ["UV_" + name.upper().replace("-", "_") for name in dropped]
    variables = {name: value for name, value in settings.variables.items() if name not in hidden}
    return {**variables, "XDG_CONFIG_HOME": str(project.root / ".home")}


def run_own_tool(project, kind, wanted, settings, *flags):
    """The versions that it locks, or None if it fails."""
    variables = set_up(project, kind, wanted, settings, for_native_oracle=kind == "native")
    command = [find_uv_bin(), *f"pip compile app.in -o lock.txt {TARGET}".split()]
    if kind == "uv-project":
        command = [find_uv_bin(), "lock"]
    elif kind == "raydepsets":
        command += RAYDEPSETS_FLAGS.split()
    elif kind == "pip-compile":
        command = [PIP_COMPILE, "--output-file=lock.txt", "app.in"]
    environment = {**os.environ, **variables}
    done = subprocess.run(
        [*command, *flags], cwd=project.root, env=environment, capture_output=True
    )
    return locked(project) if done.returncode == 0 else None


def change_the_shell(settings, dice):
    """A colleague lacks one of the author's personal settings."""
    personal = [
        (settings.variables, name) for name in settings.variables if name != "PIP_INDEX_URL"
    ]
    personal += [(settings.user, name) for name in settings.user if name != "index-url"]
    if not personal or dice.random() < 0.5:
        return False
    place, name = dice.choice(personal)
    del place[name]
    return True


@pytest.mark.parametrize("seed", range(SEEDS))
def test_pins_equals_the_lock_s_own_tool_or_stops(
    project, tmp_path, monkeypatch, record_property, seed
):
    dice, kind = random.Random(seed), KINDS[seed % len(KINDS)]
    monkeypatch.delenv("UV_DEFAULT_INDEX")
    with ExitStack() as stack:
        servers = [stack.enter_context(LoopbackIndex(json=seed % 3 > 0)) for _ in range(3)]
        fill(servers, dice)
        for _ in range(20):
            settings, wanted = choose_settings(kind, servers, dice), dice.sample(PACKAGES, 3)
            if run_own_tool(project, kind, wanted[:2], settings):
                break
        if kind == "native":
            (project.root / "lock.txt").unlink()
            variables = set_up(project, kind, wanted[:2], settings)
            assert project.pins("compile", env=variables).code == 0
        before = locked(project)
        is_other_shell = change_the_shell(settings, dice)
        flags = dice.choice([[], [], ["--upgrade"], ["-P", wanted[0]]])
        twin = Project(shutil.copytree(project.root, tmp_path / "twin"))
        expected = run_own_tool(twin, kind, wanted, settings, *flags)

        run = project.json("compile", *flags, env=set_up(project, kind, wanted, settings))

    record_property("outcome", f"{kind} {'fails too' if expected is None else run.code}")
    story = f"{kind} {flags} {settings}\n{before} -> {expected}\n{run.stdout}"
    if run.code == 0:
        # The lock's own index lines stand in for a variable that is no longer set.
        follows_own_lines = is_other_shell and kind == "pip-compile"
        assert locked(project) == expected or follows_own_lines, story
        assert not is_other_shell or stays_on_its_indexes(
            before, locked(project), flags, settings, servers
        ), story
        return
    assert locked(project) == before, story
    if expected is not None:
        left = [f"{name}=={old}" for name, old in before.items() if expected.get(name, old) != old]
        assert is_other_shell, story
        assert any(pin in run.stdout for pin in left) or "for everyone" in run.stdout, story


def stays_on_its_indexes(before, after, flags, settings, servers):
    """No package has left a release whose index the settings no longer name."""
    for name, old in before.items():
        server = servers[int(old.partition(".")[2])]
        is_named = server.url in str(settings)
        if after.get(name, old) != old and not is_named and name not in flags:
            return after[name].partition(".")[2] == old.partition(".")[2]
    return True
