import pytest
from support.scenario import kinds_of, play, scenarios

SCENARIOS = scenarios()


@pytest.mark.parametrize(
    ("name", "kind"), [(name, kind) for name in SCENARIOS for kind in kinds_of(SCENARIOS[name])]
)
def test_scenario(name, kind, project, index):
    play(SCENARIOS[name], project, index, kind)
