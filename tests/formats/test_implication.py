from hypothesis import given
from hypothesis import strategies as st
from packaging.markers import Marker

from engine_pins.formats.implication import implies
from engine_pins.formats.target import Target

TESTS = st.sampled_from(
    [
        f"{variable} {operator} '{value}'"
        for variable, operators, values in (
            ("python_version", ("<", ">=", "==", "!="), ("3.11", "3.12")),
            ("platform_machine", ("==", "!="), ("x86_64", "aarch64")),
        )
        for operator in operators
        for value in values
    ]
)
SHAPES = st.sampled_from(["{} and {}", "{} or {}", "({} or {})"])
MARKERS = st.recursive(
    TESTS, lambda inner: st.builds(str.format, SHAPES, inner, inner), max_leaves=4
)
ENVIRONMENTS = [
    {"python_version": f"3.{minor}", "platform_machine": machine}
    for minor in range(10, 14)
    for machine in ("x86_64", "aarch64", "other")
]


@given(MARKERS, MARKERS)
def test_implication_is_what_trying_every_environment_shows(first, second):
    holding = filter(Marker(first).evaluate, ENVIRONMENTS)
    assert implies(first, second, Target()) == all(map(Marker(second).evaluate, holding))
