"""Check the engine's environment variables. Scripts have variables of the same prefix, too."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from engine_pins.findings import Finding
from engine_pins.formats.shell_text import Traced
from engine_pins.scan.launch.advice import Advisor, near_miss, nearest_name


class VariablesCheck:
    """A variable is reported only if it was the engine's, or nearly is."""

    def __init__(self, advisor: Advisor, read_back: Collection[str]) -> None:
        self._advisor = advisor
        self._read_back = read_back
        self._options = advisor.releases.options(advisor.version)
        self.foreign: list[Traced] = []
        """Variables that the engine does not declare, taken to be the scripts' own."""

    def findings(self, word: Traced) -> Iterator[Finding]:
        option = self._options.variables.get(word.text)
        if option is None:
            yield from self._undeclared(word)
        elif option.deprecated:
            yield self._advisor.deprecated(word, word.text, f"`{word.text}`", option)

    def _undeclared(self, word: Traced) -> Iterator[Finding]:
        name, advisor = word.text, self._advisor
        farewell = self._options.farewells.get(name)
        is_own = name in self._read_back
        intended = None if is_own else self._intended(name)
        had = self._had(name, declared_only=is_own)
        if not (had or intended or farewell):
            if not is_own:
                self.foreign.append(word)
            return
        if not farewell and advisor.releases.reads_variable(advisor.version, name):
            return
        removal = advisor.removal(name, lambda old: old.variables.get(name))
        hint = nearest_name(name, tuple(self._options.variables), was_removed=bool(had or removal))
        if intended and (not (had or removal) or intended == self._with_new_prefix(name)):
            hint = f"did you mean `{intended}`?"
        finding = advisor.missing(
            "unknown-env-var", word, name, f"variable `{name}`", removal, hint
        )
        yield replace(finding, hint=advisor.says(farewell)) if farewell else finding

    def _intended(self, name: str) -> str | None:
        known = self._options.variables
        if (renamed := self._with_new_prefix(name)) in known:
            return renamed
        return near_miss(name, tuple(known), self._advisor.releases.engine.variable_prefixes[0])

    def _with_new_prefix(self, name: str) -> str:
        return self._advisor.releases.engine.variable_prefixes[0] + name.partition("_")[2]

    def _had(self, name: str, *, declared_only: bool) -> bool:
        previous = self._advisor.previous
        if previous is None or declared_only:
            return name in self._advisor.options_before.variables
        return self._advisor.releases.reads_variable(previous, name)
