"""A kind of lock that is a loader and a maker, and nothing more: `NAME.wants` gives `NAME.got`."""

from click.testing import CliRunner
from support.scenario import publish

from engine_pins.cli.main import main
from engine_pins.findings import Location
from engine_pins.formats.target import Target
from engine_pins.locks.kinds import MAKERS
from engine_pins.locks.maker import LockMaker
from engine_pins.resolve.request import problem_for
from engine_pins.workspace import found
from engine_pins.workspace.inputs import read_inputs
from engine_pins.workspace.model import LockSpec
from engine_pins.workspace.sources.draft import Loader


def load(search):
    return [
        LockSpec(
            depset=path.stem,
            backend="default",
            output=path.with_suffix(".got"),
            origin=Location(path),
            target=Target("3.12", "linux"),
            source="wants",
            requirements=(path,),
            hashes=False,
        )
        for path in search.paths
        if path.suffix == ".wants"
    ]


class WantsMaker(LockMaker):
    def make(self, spec, files, resolver, request):
        solution = resolver.solve(problem_for(spec, read_inputs(spec, files), files, request))
        return "".join(f"{entry}\n" for entry in solution.entries).encode()


def test_every_command_works_on_it(project, index, monkeypatch):
    loader = Loader(load, wants=lambda name: name.endswith(".wants"))
    monkeypatch.setattr(found, "LOADERS", (*found.LOADERS, loader))
    monkeypatch.setitem(MAKERS, "wants", WantsMaker())
    publish(index, {"app 1": ["lib"], "app 2": ["lib>=2"], "lib 1": []})
    project.write({"mine.wants": "app==1\n"})

    def pins(line):
        result = CliRunner().invoke(main, [*line.split(), "-C", str(project.root)])
        assert result.exit_code == 0, result.output
        return result.output

    pins("compile")
    index.add("lib", "2")
    for line in ("list", "check --deep", "compile --check", "why lib", "bump app 2 --no-scan"):
        assert pins(line)
    assert project.read("mine.got") == "app==2\nlib==2\n"
