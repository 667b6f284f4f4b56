from support.scanning import client

from engine_pins.scan.run import scan_upgrade
from engine_pins.workspace.files import Files
from engine_pins.workspace.model import Workspace


def test_a_bump_reports_only_what_it_breaks(index, project):
    for name in ("engine", "moved", "still"):
        index.add(name, "1", files={f"{name}/__init__.py": "dropped = 1"})
        index.add(name, "2", files={f"{name}/__init__.py": ""})
    source = """
        from engine import dropped, never
        from moved import dropped
        from moved import dropped  # pins: ignore[broken-import]
        from still import dropped
    """
    project.write({"app.py": source})
    old = {"engine": "1", "moved": "1", "still": "2"}
    workspace = Workspace(project.root, engines=("engine",))

    report = scan_upgrade(workspace, Files(project.root), client(), old, dict.fromkeys(old, "2"))

    assert [(finding.line, finding.message) for finding in report.findings] == [
        (1, "`engine` has no `dropped` in engine 2"),
        (2, "`moved` has no `dropped` in moved 2"),
    ]
    assert [item.what for item in report.unchecked] == [
        "the launch options of engine",
        "1 error that your files had before this bump",
    ]
