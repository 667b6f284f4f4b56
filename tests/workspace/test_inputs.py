from support.scenario import EMPTY_INPUTS, ONE_DEPSET

from engine_pins.workspace.discover import load_workspace
from engine_pins.workspace.files import Files
from engine_pins.workspace.inputs import read_inputs


def test_a_constraints_line_in_an_overrides_file_overrides_nothing(project):
    project.write({"depsets/pins.toml": ONE_DEPSET, **EMPTY_INPUTS, "app.in": "app"})
    project.write({"overrides.txt": "torch==2\n-c more.txt", "more.txt": "lib==1\ntorch==3"})
    files = Files(project.root)

    inputs = read_inputs(load_workspace(files).locks[0], files)

    assert list(map(str, inputs.overrides)) == ["torch==2"]
    assert list(map(str, inputs.constraints)) == ["lib==1"]
