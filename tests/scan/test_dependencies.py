import pytest


@pytest.mark.parametrize(
    ("before", "ending"),
    [
        ("old = 1", "last good 2.0, first bad 3.0"),
        ("from elsewhere import *", "first bad 3.0; 2.0 itself could not be checked for it"),
    ],
)
def test_says_how_sure_the_last_good_release_is(index, project, before, ending):
    for version, text in {"1.0": "old = 1", "2.0": before, "3.0": "new = 1"}.items():
        index.add("lib", version, files={"lib/__init__.py": text})
    index.add("app", "1.0", ["lib"], files={"app/__init__.py": "from lib import old"})
    [finding] = project.json("scan", "--with", "app==1.0", "--dependencies").findings
    assert finding["message"].endswith(ending)
