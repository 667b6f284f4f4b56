CONFIG = """
depsets:
  - name: app
    operation: compile
    requirements: [made.txt]
    output: app.txt
    pre_hooks: ["cp source.txt made.txt"]
"""


def test_a_dry_run_resolves_what_the_lock_says_an_absent_file_asked_for(project, index):
    index.add("engine", "1", ["lib"])
    index.add("lib", "1")
    index.add("other", "1")
    project.write({"app.depsets.yaml": CONFIG, "source.txt": "engine\nother\n"})
    assert project.pins("compile").code == 0
    (project.root / "made.txt").unlink()
    index.add("engine", "2", ["lib>=2"])
    index.add("lib", "2")

    run = project.json("bump", "engine", "2", "--dry-run", "--no-scan")

    assert (run.code, run.codes) == (0, [])
    assert [(item["package"], item["new"]) for item in run.json["changes"]] == [
        ("engine", "2"),
        ("lib", "2"),
    ]
    assert "made.txt" in [item["what"] for item in run.json["unchecked"]]
