"""Check the names of one launch's flags or keywords against a release."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from engine_pins.engines.engine import Certainty
from engine_pins.engines.options import Option, Options, as_flag, as_keyword
from engine_pins.findings import Finding
from engine_pins.formats.shell_text import Traced
from engine_pins.scan.launch.advice import Advisor, near_miss, nearest_flag
from engine_pins.scan.launch.arguments import Argument, is_known, split_arguments
from engine_pins.scan.launch.check_values import ValuesCheck, accepts
from engine_pins.scan.launch.launch import Form, Launch
from engine_pins.scan.launch.releases import Removal

_ALWAYS = ("-h", "--help")
_GUESSES = (Certainty.GUESS, Certainty.PATCH, Certainty.UNTRACED)


class LaunchCheck:
    """One launch beside one release. How sure the launch is decides what may be reported."""

    def __init__(self, launch: Launch, options: Options, advisor: Advisor) -> None:
        self.launch = launch
        self.options = options
        self.advisor = advisor
        self.known = self._names_in(options)
        self.arguments = [self._respelt(each) for each in split_arguments(launch.arguments)]
        self.foreign: list[Traced] = []
        """Flags and values that the engine lacks, but that may be another program's."""

    def is_the_engines(self) -> bool:
        """Whether half of a guessed launch's flags are ones that the engine has or just had."""
        if self.launch.certainty not in _GUESSES:
            return True
        # `--port` and `--model` could be anyone's.
        telling = {each.name for each in self.arguments if _word_count(each.name) > 1}
        shared = {name for name in telling if name in self.known or self._had(name)}
        if not shared or len(shared) * 2 < len(telling):
            return False
        # So could a lone `--log-level`. Two such flags, a longer one or a removed one tell more.
        if len(shared) > 1 or any(_word_count(name) > 2 for name in shared):
            return True
        return any(self._removal(name) for name in telling - self.known.keys())

    def is_another_servers(self) -> bool:
        """Whether the command hands these flags to a parser other than the engine's."""
        names = {argument.name for argument in self.arguments}
        others = set(self.options.other_flags)
        return bool(names & others - self.known.keys()) and not names & self.known.keys() - others

    def findings(self) -> Iterator[Finding]:
        values = ValuesCheck(self.launch, self.arguments, self.options, self.advisor)
        for argument in self.arguments:
            if argument.name in _ALWAYS or not is_known(argument.word):
                continue
            option = self.match(argument)
            if option is None:
                yield from self._unknown(argument)
                continue
            if option.deprecated:
                name = argument.name
                finding = self.advisor.deprecated(argument.word, name, f"`{name}`", option)
                yield self._with_rename(finding, argument, option)
            yield from values.findings(argument, option)
        self.foreign += values.foreign

    def just_removed(self) -> Iterator[Finding]:
        """The only findings for flags that, taken together, don't look like the engine's."""
        for argument in self.arguments:
            name = argument.name
            if _word_count(name) > 1 and name not in self.known and self._had(name):
                yield from self._unknown(argument)

    def match(self, argument: Argument) -> Option | None:
        name, shorthands = argument.name, self.options.shorthands
        if name in self.known or self.launch.has_keywords:
            return self.known.get(name)
        if shorthand := shorthands.get(f"{name}." if argument.keys else name):
            return shorthand
        if not name.startswith("--"):
            # `-O3` and `-n2` are a flag and its value.
            joined = self.known.get(name[:2]) or shorthands.get(name[:2])
            if joined and joined.takes != "nothing" and not argument.keys:
                return Option(name, takes="optional", setting=joined.setting)
            return None
        # A flag that was removed is not short for a longer one that happens to remain.
        is_removed = self._had(name) or name in self.options.farewells
        if is_removed or self.launch.certainty is Certainty.WRAPPER:
            return None
        longer = self._completions(name)
        is_unique = len({self.known[flag].name for flag in longer}) == 1
        return self.known[longer[0]] if is_unique else None

    def _names_in(self, options: Options) -> Mapping[str, Option]:
        if self.launch.form is Form.DICTIONARY:
            flags = {as_keyword(name): option for name, option in options.flags.items()}
            return {**flags, **options.keywords}
        return options.keywords if self.launch.form is Form.CALL else options.flags

    def _respelt(self, argument: Argument) -> Argument:
        # Someone else's program may read a guessed file, and mend the spelling.
        is_lenient = self.options.takes_underscores or self.launch.certainty is not Certainty.ENGINE
        if self.launch.has_keywords:
            return replace(argument, word=argument.word[2:], name=as_keyword(argument.name))
        if is_lenient and argument.name.startswith("--"):
            return replace(argument, name=argument.name.replace("_", "-"))
        return argument

    def _completions(self, name: str) -> list[str]:
        return [flag for flag in self.known if flag.startswith(name) and name.startswith("--")]

    def _had(self, name: str) -> bool:
        if self.launch.has_keywords:
            return name in self._names_in(self.advisor.options_before)
        if self.advisor.previous is None:
            return False
        return name in self.advisor.releases.options(self.advisor.previous, self.launch.entry).flags

    def _removal(self, name: str, shorthand: str = "") -> Removal | None:
        def find(old: Options) -> Option | None:
            return old.shorthands.get(shorthand) or self._names_in(old).get(name)

        return self.advisor.removal(name, find)

    def _unknown(self, argument: Argument) -> Iterator[Finding]:
        name, certainty, advisor = argument.name, self.launch.certainty, self.advisor
        had = self._had(name)
        if self.options.gaps or (certainty is Certainty.WRAPPER and not had):
            self.foreign.append(argument.word)
            return
        removal = self._removal(name, f"{name}." if argument.keys else name)
        farewell = self.options.farewells.get(as_flag(as_keyword(name)))
        if not (had or removal or farewell):
            is_wrong = certainty is Certainty.ENGINE or near_miss(name, tuple(self.known), "--")
            if not is_wrong or advisor.plugins.may_supply(argument.word):
                self.foreign.append(argument.word)
                return
        noun = "keyword" if self.launch.has_keywords else "flag"
        shown = f"{name}.{argument.keys[0].shown}" if name in self.options.shorthands else name
        hint = self._hint(name, removal)
        finding = advisor.missing(
            "unknown-flag", argument.word, name, f"{noun} `{shown}`", removal, hint
        )
        if farewell:
            yield replace(finding, hint=advisor.says(farewell))
        else:
            yield self._with_rename(finding, argument, removal.option) if removal else finding

    def _hint(self, name: str, removal: Removal | None) -> str | None:
        longer = [f"`{flag}`" for flag in self._completions(name)]
        if len(longer) > 1 and not removal:
            return f"it is short for several: {', '.join(longer[:5])}"
        return nearest_flag(name, tuple(self.known), was_removed=removal is not None)

    def _with_rename(self, finding: Finding, argument: Argument, old: Option) -> Finding:
        name = old.renamed_to or ""
        new = self.known.get(as_keyword(name) if self.launch.has_keywords else name)
        # `--no-x` and a shortened flag share the option of the name that was renamed.
        if new is None or as_keyword(argument.name) != as_keyword(old.name):
            return finding
        is_given = any(self.known.get(other.name) == new for other in self.arguments)
        if is_given or not all(accepts(new, value) for value in argument.values):
            return finding
        return self.advisor.with_rename(finding, argument.word, old, new)


def _word_count(name: str) -> int:
    return len(re.findall(r"[^-_]+", name))
