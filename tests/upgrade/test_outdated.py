DEPSET = '[depsets.app]\nrequirements = ["app.in"]\noutput = "app.txt"\n'


def test_each_newer_release_gets_a_row_and_the_best_one_a_command(project, index):
    def engine(version, needs, **modules):
        files = {f"vllm/{name}.py": text for name, text in {"__init__": "", **modules}.items()}
        index.add("vllm", version, ["lib", "kernel", *needs], files=files)

    index.add("kernel", "1")
    index.add("lib", "1", files={"lib/__init__.py": "helper = 1"})
    engine("1", [], old="class Engine: ...", __init__="from lib import helper")
    code = "from vllm.old import Engine\n"
    project.write({"depsets/pins.toml": DEPSET, "app.in": "vllm==1\nkernel==1\n", "app.py": code})
    assert project.pins("compile").code == 0
    assert project.pins("outdated").stdout == "vllm 1 is the newest release.\n"
    index.add("kernel", "2")
    index.add("lib", "2", files={"lib/__init__.py": ""})
    engine("2", [], old="class Engine: ...", __init__="from lib import helper")
    engine("3", [], new="class Engine: ...")
    engine("4", [])
    engine("5", ["kernel>=2"], old="class Engine: ...")
    engine("6", ["absent"], old="class Engine: ...")
    engine("7rc1", [])
    before = project.snapshot()

    run = project.pins("outdated")

    assert (run.code, project.snapshot()) == (0, before)
    assert [" ".join(line.split()) for line in run.stdout.splitlines()[:7]] == [
        "vllm 1:",
        "release resolves blocked by bounds new errors",
        "2 yes - lib<2 0",
        "3 yes - - 1 (--fix mends 1)",
        "4 yes - - 1",
        "5 with --move kernel unknown 0",
        "6 no - unknown 0",
    ]
    assert "app.in:2: kernel==1 blocks vllm 5" in run.stdout
    assert "the next refresh of lib would break an import" in run.stdout
    assert run.stdout.endswith(": pins bump vllm 3 --fix\n")

    [package] = project.json("outdated", "vllm", "--no-scan").json["packages"]
    assert (package["best"], package["command"]) == ("4", "pins bump vllm 4")
    assert [item["resolves"] for item in package["releases"]] == [True, True, True, False, False]
    assert package["releases"][3]["command"] == "pins bump vllm 5 --move kernel"
    assert package["releases"][3]["blockers"][0]["path"] == "app.in"


def test_without_a_lock_nothing_is_said_to_resolve(project, index):
    for version, kernel in (("1.0", "1.0"), ("2.0", "1.0"), ("3.0", "2.0")):
        index.add("vllm", version, [f"kernel=={kernel}"])
    index.add("kernel", "1.0")
    index.add("kernel", "2.0")
    project.write({"requirements.txt": "vllm==1.0\nkernel<2\n"})

    run = project.pins("outdated", "--no-scan")

    assert [" ".join(line.split()) for line in run.stdout.splitlines()[2:4]] == [
        "2.0 unknown - unknown unknown",
        "3.0 unknown kernel unknown unknown",
    ]
    assert "requirements.txt:2: `kernel<2` conflicts with vllm 3.0" in run.stdout
    assert run.stdout.endswith(": pins bump vllm 2.0\n")


def test_a_workspace_without_an_engine_is_told_to_name_a_package(project, index):
    run = project.pins("outdated")
    assert run.code == 2
    assert "pins outdated torch" in run.stderr


def test_releases_that_declare_the_same_share_their_resolves(project, index):
    index.add("vllm", "1", ["lib"])
    index.add("lib", "1")
    project.write({"depsets/pins.toml": DEPSET, "app.in": "vllm==1\nlib<3\n"})
    assert project.pins("compile").code == 0
    for version in range(2, 12):
        index.add("lib", str(version))
        index.add("vllm", str(version), ["lib>=2" if version < 9 else "lib>=3"])

    run = project.json("outdated", "--no-scan", "-v")

    [package] = run.json["packages"]
    assert [item["ready"] for item in package["releases"]] == [True] * 7 + [False] * 3
    assert 0 < run.stderr.count("(exit") <= 6
