"""Check the values of a launch's flags, and the keys inside those that are JSON."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from engine_pins.engines.engine import Certainty
from engine_pins.engines.options import Option, Options
from engine_pins.findings import Finding
from engine_pins.formats.shell_text import Traced
from engine_pins.scan.launch.advice import Advisor, choices_hint, nearest_name
from engine_pins.scan.launch.arguments import (
    Argument,
    Member,
    dotted_members,
    is_known,
    json_members,
)
from engine_pins.scan.launch.launch import Form, Launch, is_example

_CODE = "bad-flag-value"
_NO_MODEL = re.compile(r"(?i)true|false|yes|no|on|off|\d+")


class ValuesCheck:
    """The values in one launch, for flags that the release has."""

    def __init__(
        self, launch: Launch, arguments: Sequence[Argument], options: Options, advisor: Advisor
    ) -> None:
        self._launch = launch
        self._arguments = arguments
        self._options = options
        self._advisor = advisor
        self.foreign: list[Traced] = []
        """Values that the release lacks, but that a plugin may add."""

    def findings(self, argument: Argument, option: Option) -> Iterator[Finding]:
        if argument.keys:
            yield from self._members(option, (option.name,), dotted_members(argument))
        elif self._launch.has_keywords:
            yield from self._keyword_value(argument, option)
        elif option.takes == "nothing":
            yield from self._switch(argument)
        elif not argument.values:
            yield from self._no_value(argument, option)
        else:
            takes_several = option.takes in ("some", "any")
            for value in argument.values if takes_several else argument.values[:1]:
                yield from self._value(argument, option, value)

    def _keyword_value(self, argument: Argument, option: Option) -> Iterator[Finding]:
        for value in argument.values:
            if value.text.startswith("{"):
                yield from self._members(option, (option.name,), json_members(value) or ())
            else:
                yield from self._choice(option, (option.name,), value)

    def _no_value(self, argument: Argument, option: Option) -> Iterator[Finding]:
        launch, is_last = self._launch, argument is self._arguments[-1]
        if option.takes not in ("one", "some") or launch.certainty is not Certainty.ENGINE:
            return
        if is_last and not launch.is_whole:
            return
        if self._advisor.written.has_nothing_after(argument.word, is_last=is_last):
            message = f"`{argument.name}` needs a value in {self._advisor.release}"
            hint = choices_hint("", option.choices) if option.choices else "give one, or drop it"
            yield self._advisor.finding(_CODE, argument.word, argument.name, message, hint)

    def _switch(self, argument: Argument) -> Iterator[Finding]:
        certainty, name = self._launch.certainty, argument.name
        has_value = argument.attached is not None and certainty is not Certainty.WRAPPER
        if has_value or (certainty is Certainty.ENGINE and self._has_stray_word(argument)):
            hint = f"write `{name}` alone"
            if (negative := f"--no-{name[2:]}") in self._options.flags:
                hint += f", or `{negative}`"
            message = f"`{name}` takes no value in {self._advisor.release}"
            yield self._advisor.finding(_CODE, argument.word, name, message, hint)

    def _has_stray_word(self, switch: Argument) -> bool:
        """A word after a switch is legal while the model's place is free."""
        if not switch.following or not switch.following[0] or not is_known(switch.following[0]):
            return False
        word, first = switch.following[0], self._launch.arguments[0]
        if _NO_MODEL.fullmatch(word.text):
            return True
        # In a manual, and past the end of the line, it is as often prose or a comment.
        if is_example(word.origin) or word.origin != switch.word.origin:
            return False
        has_model = is_known(first) and not first.text.startswith("-")
        return word.text[0].isalnum() and self._options.positionals <= has_model

    def _value(self, argument: Argument, option: Option, value: Traced) -> Iterator[Finding]:
        if option.config or option.is_json:
            yield from self._json(argument, option, value)
        elif option.numeric and is_known(value) and _is_no_number(value.text):
            yield self._not_a_number(argument, value)
        else:
            yield from self._choice(option, (option.name,), value)

    def _json(self, argument: Argument, option: Option, value: Traced) -> Iterator[Finding]:
        name, text = argument.name, value.text.strip()
        message = f"the value of `{name}` is not valid JSON"
        hint = """write `'{"key": value}'`"""
        if self._options.takes_underscores:
            hint += f", or `{name}.key value`"
        if text.startswith("{"):
            members = json_members(value)
            if members is not None:
                yield from self._members(option, (option.name,), members)
                return
            hint = "check its quotes, braces and commas"
        # The parser itself reads a level after a flag of one letter, as in `-O 3`.
        elif re.fullmatch(r"\d+(?:\.\d+)?", text) and len(name) > 2:
            message = f"`{name}` takes a JSON object in {self._advisor.release}, not a number"
        elif not re.match(r"\w+=", text):
            return
        if is_known(value):
            yield self._advisor.finding(_CODE, value, name, message, hint)

    def _not_a_number(self, argument: Argument, value: Traced) -> Finding:
        name, advisor, hint = argument.name, self._advisor, None

        def took_json(old: Options) -> Option | None:
            option = old.flags.get(name)
            return option if option and option.config else None

        if value.text.startswith("{") and (was := advisor.removal(name, took_json)):
            hint = f"since {was.removed_in}, JSON goes to `{was.option.name}`"
        message = f"`{name}` takes a number in {advisor.release}, not `{value.text}`"
        return advisor.finding(_CODE, value, name, message, hint)

    def _members(
        self, owner: Option, path: tuple[str, ...], members: Sequence[Member]
    ) -> Iterator[Finding]:
        """`path` is the flag, and the keys that lead to these members."""
        known = self._options.keys_of(owner)
        for member in members if known else ():
            if not member.key or not is_known(member.key):
                continue
            name = member.key.text
            if owner.normalised and len(path) == 1 and name not in known:
                name = name.replace("-", "_")
            place, option = (*path, name), known.get(name)
            if option is None or option.deprecated:
                yield self._stale_key(member, place, known, members)
            if option and member.text:
                yield from self._choice(option, place, member.text)
            if option:
                yield from self._members(option, place, member.members)

    def _stale_key(
        self,
        member: Member,
        place: tuple[str, ...],
        known: Mapping[str, Option],
        siblings: Sequence[Member],
    ) -> Finding:
        advisor, word, subject = self._advisor, member.key, ".".join(place)
        flag, keys = place[0], place[1:]
        if old := known.get(keys[-1]):
            shown = f"the key `{'.'.join(keys)}` of `{flag}`"
            finding = advisor.deprecated(word, subject, shown, old)
        else:
            removal = advisor.removal(keys[-1], lambda release: release.find(flag, keys))
            hint = nearest_name(keys[-1], tuple(known), was_removed=removal is not None)
            if elsewhere := self._place_of(flag, keys):
                hint = f"it belongs at `{elsewhere}`"
            shown = f"key `{'.'.join(keys)}` in `{flag}`"
            finding = advisor.missing("unknown-config-key", word, subject, shown, removal, hint)
            old = removal.option if removal else None
        new = known.get(old.renamed_to or "") if old else None
        if not (old and new) or any(each.key.text == new.name for each in siblings):
            return finding
        if member.text and not accepts(new, member.text):
            return finding
        return advisor.with_rename(finding, word, old, new)

    def _place_of(self, flag: str, keys: tuple[str, ...]) -> str | None:
        """A key that exists, one level up or down from where it was written."""
        *above, key = keys
        places = [(*above[:-1], key)]
        for child in self._options.keys_of(self._options.find(flag, above)):
            places.append((*above, child, key))
        for place in places:
            if self._options.find(flag, place):
                return ".".join((flag, *place))
        return None

    def _choice(self, option: Option, place: tuple[str, ...], value: Traced) -> Iterator[Finding]:
        if accepts(option, value):
            return
        if option.plugin_flag and self._advisor.plugins.is_loaded(option.plugin_flag, self._launch):
            self.foreign.append(value)
            return

        def accepted(old: Options) -> Option | None:
            was = old.find(place[0], place[1:])
            return (
                replace(was, advice=None) if was and was.choices and accepts(was, value) else None
            )

        # The members of an enum are declared far from the option that takes them.
        removal = self._advisor.removal("" if option.normalised else value.text, accepted)
        if not removal and not self._is_surely_wrong(place, value):
            self.foreign.append(value)
            return
        subject, hint = ".".join(place), choices_hint(value.text, option.choices or ())
        shown = f"value `{value.text}` for `{subject}`"
        yield self._advisor.missing(_CODE, value, subject, shown, removal, hint)

    def _is_surely_wrong(self, place: tuple[str, ...], value: Traced) -> bool:
        """Of a value that no release took."""
        # Only the parser holds a keyword to its choices, and a guess may be another engine's.
        is_guess = self._launch.certainty in (Certainty.GUESS, Certainty.UNTRACED)
        is_parsed = self._launch.form in (Form.COMMAND, Form.OPTIONS_FILE) and not is_guess
        return (is_parsed or len(place) > 1) and not self._advisor.plugins.may_supply(value)


def accepts(option: Option, value: Traced) -> bool:
    def fold(text: str) -> str:
        return text.lower().replace("-", "_") if option.normalised else text

    if option.choices is None or not value or not is_known(value):
        return True
    return fold(value.text) in map(fold, option.choices)


def _is_no_number(value: str) -> bool:
    """Only the plain cases: units, `auto` and `None` suit some flags, and capitals are blanks."""
    is_word = re.fullmatch(r"[a-z]+", value) and value not in ("auto", "inf", "nan")
    return bool(is_word) or value.startswith("{")
