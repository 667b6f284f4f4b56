import pytest
from support.scenario import play, scenarios

SCENARIOS = scenarios()


@pytest.mark.parametrize("name", SCENARIOS)
def test_scenario(name, project, index):
    play(SCENARIOS[name], project, index)
