"""The reader beside two others: pip-requirements-parser's recorded parses, and pip itself."""

import json

import pytest
from packaging.markers import Marker
from support.shared import shared

from engine_pins.formats.entry import normalise
from engine_pins.formats.includes import flatten
from engine_pins.formats.requirements import parse_requirements, read_requirements

# Each difference from a recorded parse, by file and line.
DIFFERENCES = {
    "pip drops a word after an option, and with it a requirement; we refuse the line, as uv does": {
        "packaging-docs-examples.txt": {56},
        "pip-docs-examples.txt": {52, 56, 57, 58, 68, 73},
        "unsupported_options.txt": {10},
    },
    "pip has removed --no-use-wheel": {"unsupported_options.txt": {4}},
    "pip accepts --no-binary after a requirement": {"requirement-parser-issues.txt": {46, 47}},
    "a file URL stays as written and is named by its #egg=, as in pip": {
        "local_paths_and_files-requirements.txt": {2}
    },
}


def recorded(item):
    # A wheel's version and an egg's extras are kept once: in the URL and in `extras`.
    specifier = [] if item["is_wheel"] else sorted(item["specifier"])
    extras = f"[{','.join(item['extras'])}]"
    return (
        normalise(item["name"] or ""),
        specifier,
        sorted(map(normalise, item["extras"])),
        item["marker"] and Marker(item["marker"]),
        item["link"] and item["link"].replace(extras, ""),
        item["is_editable"],
        sorted(item["hash_options"]),
    )


def ours(entry):
    return (
        entry.name,
        sorted(filter(None, entry.specifier.split(","))),
        list(entry.extras),
        entry.marker and Marker(entry.marker),
        entry.url,
        entry.editable,
        sorted(entry.hashes),
    )


def test_every_recorded_parse():
    records = sorted(shared("corpus/pip-requirements-parser").rglob("*-expected.json"))
    assert len(records) > 30
    found = set()
    for record in records:
        path = record.with_name(record.name.removesuffix("-expected.json"))
        expected, file = (
            json.loads(record.read_bytes()),
            parse_requirements(path.read_bytes(), path),
        )
        theirs = {item["line_number"]: "option" for item in expected["options"]}
        for item in expected["requirements"]:
            theirs[item["requirement_line"]["line_number"]] = recorded(item)
        mine = {option.line: "option" for option in file.options}
        mine |= {entry.line: ours(entry) for entry in file.entries}
        found |= {(path.name, n) for n in {*mine, *theirs} if mine.get(n) != theirs.get(n)}
    assert found == {
        (name, line)
        for files in DIFFERENCES.values()
        for name, lines in files.items()
        for line in lines
    }


def as_pip_reads(path):
    req_file = pytest.importorskip("pip._internal.req.req_file")
    from pip._internal.req.constructors import install_req_from_parsed_requirement

    parsed = req_file.parse_requirements(str(path), session=None)
    return sorted(
        (
            normalise(item.name),
            sorted(map(str, item.specifier)),
            sorted(map(normalise, item.extras)),
            str(item.markers),
            sorted(
                f"{kind}:{value}" for kind, values in item.hash_options.items() for value in values
            ),
            item.constraint,
        )
        for item in map(install_req_from_parsed_requirement, parsed)
    )


def as_we_read(path):
    flat = flatten(path, read_requirements)
    return sorted(
        (name, specifier, extras, str(marker), hashes, constrains)
        for constrains, entries in ((False, flat.entries), (True, flat.constraints))
        for name, specifier, extras, marker, _, _, hashes in map(ours, entries)
    )


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_pip_reads_the_same_from_awkward_files(project, monkeypatch, encoding):
    monkeypatch.setenv("VERSION", "3")
    top = (
        "sp\\\nlit==1\n"
        "# a comment does not continue \\\nseen\n"
        "kept==1 # but a line with one does \\\nswallowed\n"
        "hashed==${VERSION} \\\n  --hash sha256:aa --hash='sha512:bb' \\\n  # via old\n"
        "A.b [X, y] (>=1, <2) ; 'linux' in sys_platform\t# why\n"
        "url @ https://example.test/a.zip#subdirectory=b ; os_name != 'nt'\n"
        "built -C key=value\n"
        "--requirement=sub/more.txt\n"
        "last \\"
    )
    project.write(
        {
            "top.txt": top.replace("\n", "\r\n").encode(encoding),
            "sub/more.txt": "more\n-c../base.txt\n",
            "base.txt": b"# coding: latin-1\nbase<2  # caf\xe9\n",
        }
    )
    path = project.root / "top.txt"
    assert as_we_read(path) == as_pip_reads(path)


@pytest.mark.parametrize("suffix", ["", "_rayllm_py311_cpu"])
def test_pip_reads_the_same_from_rays_files(suffix):
    path = shared(f"corpus/pinterest-ray/python/requirements_compiled{suffix}.txt")
    assert as_we_read(path) == as_pip_reads(path)
