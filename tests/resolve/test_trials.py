from support.scenario import publish

from engine_pins.index.access import load_access
from engine_pins.resolve.problem import Problem, exact_pin
from engine_pins.resolve.resolver import open_resolver
from engine_pins.workspace.discover import load_workspace
from engine_pins.workspace.files import Files
from engine_pins.workspace.inputs import read_inputs

TWO_BACKENDS = """
[backends]
a = {}
b = {}
[depsets.app]
requirements = ["app.in"]
output = "{backend}.txt"
"""


def test_a_trial_does_not_settle_for_the_release_that_another_lock_was_held_to(project, index):
    publish(index, {"lib 1": [], "lib 2": []})
    files = Files(project.write({"depsets/pins.toml": TWO_BACKENDS, "app.in": "lib"}).root)
    specs = load_workspace(files).locks
    held, free = (Problem.of(spec, read_inputs(spec, files), files) for spec in specs)

    with open_resolver(load_access(project.root)) as resolver:
        resolver.solve(held.limited([exact_pin("lib", "1")]), trial=True)
        assert resolver.solve(free, trial=True).versions == {"lib": "2"}
