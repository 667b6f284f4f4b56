import random
import zlib
from pathlib import Path
from textwrap import dedent

import pytest
from support.elf import library
from support.scanning import TARGET, client

from engine_pins.formats.locks import parse_lock
from engine_pins.formats.target import Target
from engine_pins.index.archive import PackedMember
from engine_pins.progress import no_progress
from engine_pins.scan.dependencies.installed import readable_entries
from engine_pins.scan.native.demangle import demangle
from engine_pins.scan.native.linkage import Linkage, read_linkage
from engine_pins.scan.native.run import check_moved_native, check_native
from engine_pins.scan.view.installation import Installation

OLD, NEW = "_ZN3c104cuda5checkEi", "_ZN3c104cuda5checkEj"
CUDA_12, CUDA_13 = "libcudart.so.12", "libcudart.so.13"


@pytest.fixture
def lock(index):
    """Makes an installation of torch, CUDA 12 and a package `ext` with these libraries."""
    index.add("torch", "2.8", files={"torch/lib/libc10_cuda.so": library(exports=[OLD])})
    index.add("torch", "2.9", files={"torch/lib/libc10_cuda.so": library(exports=[NEW])})
    index.add("torch", "2.9.1", files={"torch/lib/libc10.so": library(exports=[NEW])})
    index.add("nvidia-12", "1", files={f"nvidia/{CUDA_12}": "", "nvidia/libcudnn.so.9": ""})

    def make(files, accelerator=None, platform=TARGET.platform, **changed):
        if files:
            index.add("ext", "1", files=files)
        wanted = {"ext": "1", "torch": "2.9", "nvidia-12": "1", **changed}
        versions = {name: version for name, version in wanted.items() if version}
        return Installation(
            client(target=Target("3.12", platform, accelerator)), versions, versions
        )

    return make


def codes(installation):
    return [finding.code for finding in check_native(installation, no_progress).findings]


def test_a_symbol_of_another_torch_with_the_nearest_release_that_fits(lock, index):
    index.add("ext", "2", ["torch==2.8"], files={"ext/_C.so": library(imports=[NEW])})
    index.add("ext", "3", files={"ext/_C.so": library(imports=[OLD])})
    index.add("ext", "4", files={"ext/_C.so": library(imports=[NEW])})
    [found] = check_native(lock({"ext/_C.so": library(imports=[OLD])}), no_progress).findings
    assert (found.code, found.severity, found.package) == ("missing-symbol", "error", "ext")
    assert found.message.startswith("ext 1 needs `c10::cuda::check` (ext/_C.so), which torch 2.9")
    assert (found.subject, found.hint) == (OLD, "the nearest release that fits is ext 4")


@pytest.mark.parametrize(
    "files",
    [
        {"a.so": library([CUDA_12, "libcublas.so.12", "libcuda.so.1", "libtbb.so.12"], [NEW])},
        {"a.so": library(weak=[OLD])},
        {"a.so": library(imports=[OLD]), "libown.so": library(exports=[OLD])},
        {"a.so": library([CUDA_13]), f"ext/{CUDA_13}": library()},
        {"a.so": library([CUDA_13, "libcudart-0a1b2c3d.so.13.0"])},
        {"a_cuda128.so": library([CUDA_12]), "a_cuda130.so": library([CUDA_13])},
        {"a.so": library([CUDA_13]), "a_cu12.so": library([CUDA_12])},
        {"a_torch28.so": library(imports=[OLD])},
        {"a.so": library([CUDA_12]), "dnn.so": library(["libcudnn.so.8"])},
        {"a.so": "INPUT(liba.so.1)"},
    ],
    ids=[
        "fits",
        "weak",
        "own-symbol",
        "own-library",
        "renamed",
        "twins",
        "twin-without-a-label",
        "per-torch",
        "optional-add-on",
        "script",
    ],
)
def test_what_loads_or_is_never_loaded(lock, files):
    assert codes(lock(files)) == []


@pytest.mark.parametrize(
    ("needs", "setting", "ending"),
    [
        (CUDA_13, {"accelerator": "cu128"}, "the lock ships CUDA 12"),
        (CUDA_13, {"accelerator": "cu128", "nvidia-12": None}, "the accelerator is cu128"),
        (CUDA_13, {"platform": None}, "the lock ships CUDA 12"),
        ("libcudnn.so.8", {}, "the lock ships libcudnn.so.9"),
        ("libc10_cuda.so", {"torch": "2.9.1"}, "torch 2.9.1 is built for another accelerator"),
    ],
)
def test_a_missing_library(lock, needs, setting, ending):
    [found] = check_native(lock({"a.so": library([needs])}, **setting), no_progress).findings
    assert found.code == "missing-library"
    assert found.message == f"ext 1 needs {needs} (a.so), but {ending}"


def test_the_accelerator_supplies_its_cuda(lock):
    assert codes(lock({"a.so": library([CUDA_13])}, "cu130")) == []


@pytest.mark.parametrize(
    ("content", "setting", "words"),
    [
        (library([CUDA_13]), {"accelerator": "cpu", "nvidia-12": None}, CUDA_13),
        (library(imports=[OLD]), {"torch": None}, "torch's libraries"),
        (library()[:100], {}, "a.so in ext 1"),
        (library(imports=[OLD]), {"platform": "macos"}, "compiled code for macos"),
    ],
    ids=["no-cuda", "no-torch", "damaged", "macos"],
)
def test_what_the_lock_cannot_decide_is_listed(lock, content, setting, words):
    report = check_native(lock({"a.so": content}, **setting), no_progress)
    assert report.findings == ()
    assert [words in item.what for item in report.unchecked] == [True]


def test_a_bump_reports_only_what_is_new(lock):
    now = lock({"a.so": library(imports=[OLD]), "b.so": library([CUDA_13])})
    findings = check_moved_native(now, lock(None, torch="2.8"), no_progress).findings
    assert [finding.code for finding in findings] == ["missing-symbol"]


@pytest.mark.parametrize(
    ("patched", "level", "seed"), [(False, 6, 0), (True, 0, 0), *((True, 6, n) for n in range(6))]
)
def test_a_large_library_is_read_at_its_ends(patched, level, seed):
    chance = random.Random(seed)
    code = bytes(chance.choices(range(64), k=700_000)) * 2
    hashes = chance.randbytes(70_000)
    exports = [f"_ZN2at7kernel{number}Ev" for number in range(900)]
    content = library([CUDA_12], [OLD], exports, filling=code + hashes, patched=patched)
    packed = zlib.compress(content, level, -zlib.MAX_WBITS) if level else content
    fetched = []

    def read(start, end):
        fetched.append(end - start)
        return packed[start:end]

    linkage = read_linkage(PackedMember(len(content), len(packed), bool(level), read))
    assert linkage == Linkage(["libc.so.6", CUDA_12], [OLD], exports)
    assert sum(fetched) < len(packed) / 3


def test_strings_that_copy_from_unread_bytes_are_read_from_the_start():
    code = bytes(random.Random(0).choices(range(64), k=10_000))
    filling = b"".join(OLD.encode() + random.Random(n).randbytes(9000) + code for n in range(60))
    content = library([CUDA_12], [OLD], filling=filling, patched=True)
    packed = zlib.compress(content, 6, -zlib.MAX_WBITS)
    member = PackedMember(len(content), len(packed), True, lambda start, end: packed[start:end])
    assert read_linkage(member) == Linkage(["libc.so.6", CUDA_12], [OLD], [])


@pytest.mark.parametrize(
    ("symbol", "name"),
    [
        ("_ZNK3c105Error4whatEv", "c10::Error::what"),
        ("_ZN3c105ErrorC2ENS_14SourceLocationESs", "c10::Error::Error"),
        ("_ZTVN5torch8autograd4NodeE", "torch::autograd::Node"),
        ("_ZN3c10lsERSoNS_10DeviceTypeE", "_ZN3c10lsERSoNS_10DeviceTypeE"),
        ("aoti_torch_get_dim", "aoti_torch_get_dim"),
    ],
)
def test_demangling(symbol, name):
    assert demangle(symbol) == name


def test_the_commands(lock, project):
    lock({"ext/_C.so": library(imports=[OLD])})
    config = "[depsets.app]\nrequirements = ['app.in']\noutput = 'app.txt'\n"
    project.write({"depsets/pins.toml": config, "app.in": "ext\ntorch==2.8\n"})
    assert project.pins("compile").code == 0
    assert project.json("check", "--deep").codes == []
    assert project.json("bump", "torch", "2.9").codes == ["missing-symbol"]
    [found] = project.json("check", "--deep").findings
    assert (found["code"], found["path"]) == ("missing-symbol", "app.txt")
    assert project.read("app.txt").splitlines()[found["line"] - 1].startswith("ext==1")


def test_only_entries_that_are_installed_together_are_compared():
    text = """
        torch==2.8 ; sys_platform == 'darwin'
        torch==2.9 ; sys_platform != 'darwin'
        ext==1
        ext==2
        own @ file:///own-1-py3-none-any.whl
    """
    lock = parse_lock(dedent(text).encode(), Path("lock.txt"))
    entries, left_out = readable_entries(lock.entries, Target())
    assert {name: entry.version for name, entry in entries.items()} == {"torch": "2.9"}
    assert [item.what for item in left_out] == ["the code of ext", "own"]
