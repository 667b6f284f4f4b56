"""Which raydepsets a repository runs, as its locks show."""

from support.one_lock import raydepsets
from support.other_tools import RAYDEPSETS_FLAGS, uv

SECOND = "- {name: new, operation: compile, packages: [lib], output: new.txt}\n"


def test_the_index_line_stays_out_beside_inline_packages_and_in_a_new_lock(project, index):
    index.add("lib", "1")
    config = raydepsets("packages: [lib]").files["app.depsets.yaml"]
    project.write({"app.depsets.yaml": config + SECOND, "app.in": ""})
    flags = RAYDEPSETS_FLAGS.replace("--quiet", "")
    index_line, _, lock = uv(project.root, f"pip compile {flags} -", "lib").partition("\n\n")
    assert index_line.startswith("--index-url")

    assert project.write({"lock.txt": lock}).json("compile").json["written"] == ["new.txt"]
    assert project.read("new.txt") == lock
