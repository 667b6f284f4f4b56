import pytest
from support.sites import NEW, OLD, bump_sites, places

MIRRORS_THE_DECLARED_CAP = """\
é = "é"; NEWEST = "@@"
installed = version("vllm")
if not (Version("0.10") <= Version(installed) <= Version("@@")):
    warnings.warn(f"supports 0.10 to @@, not {installed}")
if parse(vllm.__version__) > parse(NEWEST):
    raise RuntimeError
check_version("vllm>=0.10,<=@@")
assert installed in SpecifierSet(">=0.10,<=@@")
def is_supported():
    return "0.10" <= vllm.__version__ <= "@@"
"""

STAYS = """\
if vllm.__version__ <= "0.27.1":
    use_the_old_way()
if vllm.__version__ < "0.27.1":
    raise RuntimeError("too old")
if uvicorn.__version__ > "0.27.1":
    raise RuntimeError
assert vllm.__version__ in ("0.27.1", "0.29.0")
assert vllm.__version__ < "1.0"
check_version("vllm>=0.27.1")
"""


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_test_of_the_declared_range_moves_with_it(project, newline):
    files = {"requirements.txt": "vllm>=0.10,<=@@\n", "app.py": MIRRORS_THE_DECLARED_CAP + STAYS}

    def at(version):
        texts = {name: text.replace("@@", version) for name, text in files.items()}
        return {name: text.replace("\n", newline).encode() for name, text in texts.items()}

    changed, changes = bump_sites(project.write(at(OLD)).root, offline=True)
    assert changed == at(NEW)
    assert places(changes.report) == []


@pytest.mark.parametrize(
    "code",
    [
        'assert vllm.__version__ == "0.27.1", "look at this patch again"',
        'if Version(vllm.__version__) > Version("0.27.1"): raise ImportError',
        'if Version(vllm.__version__) >= Version("0.28"): logger.warning("untested")',
        "if vllm.__version_tuple__[:2] > (0, 27): sys.exit(1)",
        'KNOWN = ["0.26.0", "0.27.1"]\nif vllm_version in KNOWN: pass\nelse: raise ValueError',
        'require_version("vllm<0.28")',
        'if not vllm.__version__.startswith("0.27."): raise RuntimeError',
        'assert SpecifierSet(">=0.9, <0.28").contains(version("vllm"))',
        'MAX_SUPPORTED_VLLM = "0.27.1"',
    ],
)
def test_any_other_test_that_will_fail_is_a_manual_edit(project, code):
    changed, changes = bump_sites(project.write({"app.py": code}).root, offline=True)
    assert changed == {}
    assert places(changes.report) == [("manual-edit", "app.py", 1)]
