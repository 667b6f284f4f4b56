import pytest
from hypothesis import given
from hypothesis import strategies as st
from packaging.specifiers import SpecifierSet

from engine_pins.formats.specifiers import move_requirement, move_specifier


@pytest.mark.parametrize(
    ("specifier", "old", "new", "moved"),
    [
        ("==0.27.1", "0.27.1", "0.29.0", "==0.29.0"),
        ("== 0.20", None, "0.29.0", "== 0.29.0"),
        ("===0.27.1", None, "0.29.0", "===0.29.0"),
        ("==2.6.0+cpu", "2.6.0+cpu", "2.13.0", "==2.13.0+cpu"),
        ("==2.6.0+cpu", None, "2.13.0+cu130", "==2.13.0+cu130"),
        (">=0.27.1,<0.28", "0.27.1", "0.29.0", ">=0.29.0,<0.30"),
        (">=0.27.1, <0.28.0", None, "0.29.0", ">=0.27.1, <0.30.0"),
        (">=0.10,<=0.27.1", "0.27.1", "0.29.0", ">=0.10,<=0.29.0"),
        (">=0.10,<1", "0.27.1", "0.29.0", ">=0.10,<1"),
        (">=2.6.0", "2.6.0+cpu", "2.7.0+cpu", ">=2.7.0"),
        ("<5", "4.57.0", "5.16.1", "<6"),
        ("<0.27.2", "0.27.1", "0.29.0", "<0.29.1"),
        ("<0.29", "0.27.1", "0.29.0rc1", "<0.30"),
        ("~=0.27.1", "0.27.1", "0.29.0", "~=0.29.0"),
        ("~=0.20", "0.27.1", "0.29.0", "~=0.20"),
        ("~=1.2", None, "2.3.4", "~=2.3"),
        ("==0.27.*", "0.27.1", "0.29.0", "==0.29.*"),
        ("==0.*", "0.27.1", "0.29.0", "==0.*"),
        (">=0.20, !=0.29.0, !=0.21.*", None, "0.29.0", ">=0.20, !=0.21.*"),
        ("!=0.29.*, >=0.20", None, "0.29.0", ">=0.20"),
        ("!=0.29.0", None, "0.29.0", ""),
        (">=0.29.0,<0.30", "0.29.0", "0.27.1", ">=0.27.1,<0.30"),
        (">0.28", "0.29.0", "0.27.1", ">=0.27.1"),
        ("", "0.27.1", "0.29.0", ""),
    ],
)
def test_move_specifier(specifier, old, new, moved):
    assert move_specifier(specifier, old, new) == moved


@pytest.mark.parametrize(
    "template",
    [
        "vllm[audio, video] == {} ; python_version >= '3.10'",
        "  vllm (>={})  # not <0.28",
        "vllm=={} \\\n    --config-settings a==1\n",
        'vllm=={};platform_release=="0.27.1"',
    ],
)
def test_only_the_version_of_a_requirement_moves(template):
    moved = move_requirement(template.format("0.27.1"), "0.27.1", "0.29.0")
    assert moved == template.format("0.29.0")


def test_a_url_stays():
    text = "vllm @ https://example.org/vllm-0.27.1.whl?a==1"
    assert move_requirement(text, "0.27.1", "0.29.0") == text


releases = st.lists(st.sampled_from("0129"), min_size=2, max_size=4).map(".".join)
versions = st.builds(str.__add__, releases, st.sampled_from(["", "", "rc1", ".post1", ".dev2"]))
clauses = st.one_of(
    st.builds(str.__add__, st.sampled_from(["==", "!=", "~=", "<", "<=", ">", ">="]), versions),
    st.builds("{}{}.*".format, st.sampled_from(["==", "!="]), releases),
)


@given(st.lists(clauses, max_size=4).map(", ".join), st.none() | versions, versions)
def test_the_result_admits_the_new_version_and_is_stable(specifier, old, new):
    moved = move_specifier(specifier, old, new)
    assert SpecifierSet(moved).contains(new, prereleases=True)
    assert move_specifier(moved, new, new) == moved
