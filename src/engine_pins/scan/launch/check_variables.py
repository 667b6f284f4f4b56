"""Check the engine's environment variables. Scripts have variables of the same prefix, too."""

from collections.abc import Iterator

from engine_pins.findings import Finding
from engine_pins.formats.shell_text import Traced
from engine_pins.scan.launch.advice import Advisor, near_miss, nearest_name
from engine_pins.scan.launch.finders.search import Search


class VariablesCheck:
    def __init__(self, search: Search, advisor: Advisor) -> None:
        self.search = search
        self.advisor = advisor
        self.options = advisor.releases.options(advisor.version)
        self.foreign: list[Traced] = []
        """Variables that the engine does not declare, taken to be the scripts' own."""

    def findings(self) -> Iterator[Finding]:
        for word in self.search.variables:
            option = self.options.variables.get(word.text)
            if option is None:
                yield from self._undeclared(word)
            elif option.deprecated:
                yield self.advisor.deprecated(word, f"`{word.text}`", option)

    def _undeclared(self, word: Traced) -> Iterator[Finding]:
        name, advisor, known = word.text, self.advisor, tuple(self.options.variables)
        farewell = self.options.farewells.get(name)
        is_own = name in self.search.own_variables
        intended = (
            None if is_own else near_miss(name, known, self.search.engine.variable_prefixes[0])
        )
        had = self._had(name, declared_only=is_own)
        if not (had or intended or farewell):
            self.foreign += [] if is_own else [word]
        elif farewell or not advisor.releases.reads_variable(advisor.version, name):
            removal = advisor.removal(name, lambda old: old.variables.get(name))
            hint = nearest_name(name, known, was_removed=bool(had or removal))
            if intended and not (had or removal):
                hint = f"did you mean `{intended}`?"
            if farewell:
                hint = f"{advisor.release} says: {farewell}"
            yield advisor.missing("unknown-env-var", word, f"variable `{name}`", removal, hint)

    def _had(self, name: str, *, declared_only: bool) -> bool:
        previous, releases = self.advisor.previous, self.advisor.releases
        if previous is None:
            return False
        if declared_only:
            return name in releases.options(previous).variables
        return releases.reads_variable(previous, name)
