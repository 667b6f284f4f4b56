"""A string such as `engine.layers.Linear.forward`, split into its module and the names in that."""

import re
from typing import NamedTuple

from engine_pins.python.values import Value
from engine_pins.scan.code.breaks import Symbol
from engine_pins.scan.code.environment import Environment
from engine_pins.scan.code.releases import Releases

_PATH = re.compile(r"\w+(?:\.\w+)+(?::\w+)?")


class DottedPath(NamedTuple):
    """With no names, it is the module itself."""

    module: str
    names: tuple[str, ...]

    @property
    def symbol(self) -> Symbol:
        return Symbol(self.module, *self.names[:1])

    def owner(self, environment: Environment) -> Value:
        """What the last name is an attribute of."""
        above = self.names[:-1]
        value = environment.evaluator.imported(self.module, *above[:1])
        for name in above[1:]:
            value = environment.evaluator.attribute(value, name)
        return value


def split_path(text: str, releases: Releases) -> DottedPath | None:
    """The module is the longest that either release has. None if it is no scanned package's."""
    parts = re.split("[.:]", text)
    if not _PATH.fullmatch(text) or parts[0] not in releases.top_levels:
        return None
    installations = [view.installation for view in releases.views]
    length = len(parts)
    while length and not any(each.find(".".join(parts[:length])) for each in installations):
        length -= 1
    if not length:
        return None
    # Below a module that neither has, only the spelling tells a module from a class.
    while length < len(parts) - 1 and parts[length].islower():
        module = ".".join(parts[:length])
        if any(view.name_exists(module, parts[length]) is not False for view in releases.views):
            break
        length += 1
    return DottedPath(".".join(parts[:length]), tuple(parts[length:]))
