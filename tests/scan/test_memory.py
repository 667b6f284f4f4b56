"""Results kept between runs."""

from support.scanning import client

from engine_pins.scan.memory import remembered
from engine_pins.scan.view.installation import Installation


def test_backends_that_take_turns_each_keep_their_result(index):
    installation, computed = Installation(client(), {}, ()), []

    def result_for(python):
        def compute():
            computed.append(python)
            return {"python": python, "text": "two\nlines"}

        return remembered(installation, "fits", "a", compute, lambda kept: kept["python"] == python)

    turns = ["3.12", "3.13", "3.12", "3.13"]
    assert [result_for(python)["python"] for python in turns] == turns
    assert computed == ["3.12", "3.13"]
