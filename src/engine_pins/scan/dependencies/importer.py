"""An index of all that one release mentions of other modules."""

import re
import sys
from collections.abc import Iterable
from configparser import ConfigParser
from configparser import Error as ConfigError
from dataclasses import dataclass, field
from functools import cached_property

from engine_pins.python.source import Source, parse_source
from engine_pins.scan.dependencies.consulted import source_key
from engine_pins.scan.dependencies.mentions import import_mentions, use_mentions, without_docstrings
from engine_pins.scan.memory import remembered
from engine_pins.scan.view.installation import Installation, stop_if_abandoned
from engine_pins.scan.view.layout import Layout

_TESTS = re.compile(r"(^|\.)(tests?|conftest|test_\w+)(\.|$)")

ModulesBy = dict[str, list[str]]
"""For each thing, the release's modules that mention it."""


@dataclass
class Mentions:
    """Plain data, which is cached under the release's hash."""

    imports: dict[str, ModulesBy] = field(default_factory=dict)
    """Of other packages: by module, then by name, which is empty for the module itself."""
    uses: dict[str, ModulesBy] = field(default_factory=dict)
    """Of other packages: by dotted name, then by keyword, which is empty for any use."""
    own_imports: ModulesBy = field(default_factory=dict)
    """By module."""
    unconditional: ModulesBy = field(default_factory=dict)
    """The modules, its own or not, that are imported outside any block."""


class Importer:
    """One release, as a user of modules."""

    def __init__(self, installation: Installation, layout: Layout) -> None:
        """Raises CouldNotLook."""
        self.layout = layout
        about = [source_key(layout), layout.roots_from_others]
        found = remembered(installation, "mentions", about, self._read_mentions)
        self.mentions = Mentions(**found)

    @cached_property
    def modules(self) -> list[str]:
        """Those that are Python source, less the tests that it ships."""
        files = self.layout.modules.items()
        sources = (name for name, file in files if file.kind in ("module", "package"))
        return [name for name in sources if not _TESTS.search(name)]

    def text(self, module: str) -> str:
        content = self.layout.archive.read(self.layout.modules[module].path)
        return content.decode("utf-8-sig", "replace")

    def source(self, module: str) -> Source:
        """Raises Unparsable."""
        file = self.layout.modules[module]
        return parse_source(module, file.kind == "package", self.layout.archive.read(file.path))

    def users_of(self, package: str) -> set[str]:
        """Its modules that mention this module, or one below it."""
        users = _users_within(self.mentions.own_imports, package)
        below = f"{package}."
        for module, names in self.mentions.imports.items():
            if module == package or module.startswith(below):
                users.update(*names.values())
        parent, _, name = package.rpartition(".")
        return users.union(self.mentions.imports.get(parent, {}).get(name, ()))

    def sure_users_of(self, package: str) -> set[str]:
        """Those of its users that import it outside any block."""
        return _users_within(self.mentions.unconditional, package)

    @cached_property
    def entry_points(self) -> dict[str, list[str]]:
        """The modules that each group names."""
        listing = ConfigParser(delimiters="=", strict=False, interpolation=None)
        for path in self.layout.archive.names:
            if path.endswith("-info/entry_points.txt") and path.count("/") == 1:
                try:
                    listing.read_string(self.layout.archive.read(path).decode(errors="replace"))
                except ConfigError:
                    return {}
        return {
            group: [target.partition(":")[0].strip() for target in listing[group].values()]
            for group in listing.sections()
        }

    def is_script(self, module: str) -> bool:
        """Whether it is only ever run by hand: nothing imports it, and no command starts it."""
        return (
            "." in module
            and module not in self.mentions.unconditional
            and not module.endswith(".__main__")
            and "\nif __name__ ==" in self.text(module)
            and not any(module in modules for modules in self.entry_points.values())
        )

    def taken_down(self, broken: Iterable[str]) -> set[str]:
        """The modules that can't be imported once these can't."""
        children: ModulesBy = {}
        for module in self.modules:
            children.setdefault(module.rpartition(".")[0], []).append(module)
        down, pending = set(), list(broken)
        while pending:
            module = pending.pop()
            if module not in down:
                down.add(module)
                pending += self.mentions.unconditional.get(module, ())
                pending += children.get(module, ())
        return down

    def _read_mentions(self) -> dict[str, object]:
        self.layout.prefetch(self.modules)
        mentions = Mentions()
        for module in self.modules:
            stop_if_abandoned()
            self._read_module(module, mentions)
        return vars(mentions)

    def _read_module(self, module: str, mentions: Mentions) -> None:
        def add(table: ModulesBy, key: str) -> None:
            modules = table.setdefault(key, [])
            if module not in modules[-1:]:
                modules.append(module)

        text, own = without_docstrings(self.text(module)), self.layout.modules
        package = module if own[module].kind == "package" else module.rpartition(".")[0]
        aliases = set()
        for mention in import_mentions(text, package):
            if mention.module.partition(".")[0] in sys.stdlib_module_names:
                continue
            submodule = f"{mention.module}.{mention.name}"
            loaded = submodule if submodule in own else mention.module
            if mention.is_unconditional:
                add(mentions.unconditional, loaded)
            if self._is_own(loaded):
                add(mentions.own_imports, loaded)
            else:
                add(mentions.imports.setdefault(mention.module, {}), mention.name)
                aliases.add((mention.alias, mention.value))
        for alias, value in sorted(aliases):
            for use in use_mentions(text, alias) if alias.isidentifier() else ():
                for keyword in ("", *use.keywords):
                    add(mentions.uses.setdefault(value + use.attributes, {}), keyword)

    def _is_own(self, module: str) -> bool:
        """A namespace package is shared, so only what lies below it can be the release's own."""
        while module:
            file = self.layout.modules.get(module)
            if file and file.kind != "namespace":
                return True
            module = module.rpartition(".")[0]
        return False


def _users_within(users_by_module: ModulesBy, package: str) -> set[str]:
    users: set[str] = set()
    below = f"{package}."
    for module, importing in users_by_module.items():
        if module == package or module.startswith(below):
            users.update(importing)
    return users
