"""Check one launch's flags, their values and their JSON keys against a release."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from engine_pins.engines.engine import Certainty
from engine_pins.engines.options import Option, Options
from engine_pins.findings import Finding
from engine_pins.formats.shell_text import Traced
from engine_pins.scan.launch.advice import (
    Advisor,
    choices_hint,
    near_miss,
    nearest_flag,
    nearest_name,
)
from engine_pins.scan.launch.arguments import (
    Argument,
    Member,
    is_known,
    json_members,
    split_arguments,
)
from engine_pins.scan.launch.launch import Launch
from engine_pins.scan.launch.releases import Removal

_ALWAYS = ("-h", "--help")


class LaunchCheck:
    def __init__(self, launch: Launch, options: Options, advisor: Advisor) -> None:
        self.launch = launch
        self.options = options
        self.advisor = advisor
        self.arguments = split_arguments(launch.arguments)
        self.foreign: list[Traced] = []
        """Flags that the engine lacks, but that may be another program's."""
        self.unknown: list[Traced] = []
        """Flags that it lacks, and that were reported."""

    def is_the_engines(self) -> bool:
        """Whether half of a guessed launch's flags are ones that the engine has or just had."""
        if self.launch.certainty not in (Certainty.GUESS, Certainty.PATCH):
            return True
        names = {argument.name for argument in self.arguments}
        # `--port` and `--model` could be anyone's.
        telling = {name for name in names if "-" in name[2:]}
        known = {name for name in telling if name in self.options.flags or self._had(name)}
        if not known or len(known) * 2 < len(telling):
            return False
        # So could a lone `--log-level`. Two such flags, a longer one or a removed one tell more.
        return (
            len(known) > 1
            or any(name.count("-") > 3 for name in known)
            or any(self._removal(name) for name in telling - self.options.flags.keys())
        )

    def _removal(self, name: str, shorthand: str = "") -> Removal | None:
        return self.advisor.removal(
            name, lambda old: old.shorthands.get(shorthand) or old.flags.get(name)
        )

    def findings(self) -> Iterator[Finding]:
        has_model = bool(self.launch.arguments) and self.launch.arguments[0].text[:1] != "-"
        for argument in self.arguments:
            if argument.name in _ALWAYS or not is_known(argument.word[: len(argument.name)]):
                continue
            option = self._match(argument)
            if option is None:
                yield from self._unknown_flag(argument)
                continue
            if option.deprecated:
                yield self.advisor.deprecated(argument.word, f"`{argument.name}`", option)
            if argument.keys:
                yield from self._dotted(argument, option)
            elif option.takes == "nothing":
                yield from self._switch(argument, has_model=has_model)
            else:
                for value in argument.values[: None if option.takes == "many" else 1]:
                    yield from self._value(argument, option, value)

    def _match(self, argument: Argument) -> Option | None:
        name, flags, shorthands = argument.name, self.options.flags, self.options.shorthands
        if name in flags:
            return flags[name]
        if shorthand := shorthands.get(f"{name}." if argument.keys else name):
            return shorthand
        if not name.startswith("--"):
            # `-O3` and `-n2` are a flag and its value.
            joined = flags.get(name[:2]) or shorthands.get(name[:2])
            is_joined = joined and joined.takes != "nothing" and not argument.keys
            return Option(name, takes="optional") if is_joined else None
        # A flag that was removed is not short for a longer one that happens to remain.
        if self.launch.certainty is Certainty.WRAPPER or self._had(name):
            return None
        longer = self._completions(name)
        return flags[longer[0]] if len({flags[flag].name for flag in longer}) == 1 else None

    def _completions(self, name: str) -> list[str]:
        return [flag for flag in self.options.flags if flag.startswith(name)]

    def _had(self, name: str) -> bool:
        previous = self.advisor.previous
        return previous is not None and name in self.advisor.releases.options(previous).flags

    def _unknown_flag(self, argument: Argument) -> Iterator[Finding]:
        name, flags, certainty = argument.name, self.options.flags, self.launch.certainty
        is_certain = certainty is Certainty.ENGINE or self._had(name)
        if self.options.gaps or (certainty is Certainty.WRAPPER and not is_certain):
            self.foreign.append(argument.word[: len(name)])
            return
        removal = self._removal(name, f"{name}." if argument.keys else name)
        if not (is_certain or removal or near_miss(name, tuple(flags), "--")):
            self.foreign.append(argument.word[: len(name)])
            return
        self.unknown.append(argument.word[: len(name)])
        longer = [f"`{flag}`" for flag in self._completions(name) if name.startswith("--")]
        if longer[1:] and not removal:
            hint: str | None = f"it is short for several: {', '.join(longer[:5])}"
        else:
            hint = nearest_flag(name, tuple(flags), was_removed=removal is not None)
        shown = f"{name}.{argument.keys[0].shown}" if name in self.options.shorthands else name
        yield self.advisor.missing("unknown-flag", argument.word, f"flag `{shown}`", removal, hint)

    def _switch(self, argument: Argument, *, has_model: bool) -> Iterator[Finding]:
        value = argument.attached
        # A word after a switch is legal while the model's place is free, or in a chart's list.
        if value is None and has_model and self.launch.certainty is Certainty.ENGINE:
            value = next(
                (w for w in argument.following if w.text.lower() in ("true", "false")), None
            )
        if value is not None and self.launch.certainty is not Certainty.WRAPPER:
            negative = f"--no-{argument.name[2:]}"
            hint = f", or `{negative}`" if negative in self.options.flags else ""
            message = f"`{argument.name}` takes no value in {self.advisor.release}"
            yield self.advisor.finding(
                "bad-flag-value", argument.word, message, f"write `{argument.name}` alone{hint}"
            )

    def _value(self, argument: Argument, option: Option, value: Traced) -> Iterator[Finding]:
        subject = f"`{argument.name}`"
        is_object = value.text.lstrip().startswith("{")
        if (option.config or option.is_json) and (is_object or re.match(r"\w+=", value.text)):
            members = json_members(value) if is_object else None
            if members is not None:
                yield from self._members(option, option.name, (), members)
            elif is_known(value):
                hint = "check its quotes, braces and commas" if is_object else _as_keys(argument)
                message = f"the value of {subject} is not valid JSON"
                yield self.advisor.finding("bad-flag-value", value, message, hint)
        elif option.numeric and is_known(value) and _is_no_number(value.text):
            message = f"{subject} takes a number in {self.advisor.release}, not `{value.text}`"
            was = is_object and self.advisor.removal(
                argument.name, lambda old: _json_flag(old, argument.name)
            )
            advice = f"since {was.removed_in}, JSON goes to `{was.option.name}`" if was else None
            yield self.advisor.finding("bad-flag-value", value, message, advice)
        else:
            yield from self._choice(option, option.name, (), value)

    def _dotted(self, argument: Argument, option: Option) -> Iterator[Finding]:
        value = argument.values[0] if argument.values else Traced()
        inner = json_members(value) if value.text.startswith("{") else None
        is_text = not re.fullmatch(r"(?s)null|true|false|[-\d\[{\"].*", value.text)
        members: Sequence[Member] = [
            Member(argument.keys[-1], value if is_text else None, inner or ())
        ]
        for key in reversed(argument.keys[:-1]):
            members = [Member(key, None, members)]
        yield from self._members(option, option.name, (), members)

    def _members(
        self, owner: Option, flag: str, path: tuple[str, ...], members: Sequence[Member]
    ) -> Iterator[Finding]:
        known = self.options.configs.get(owner.config or "")
        for member in members if known else ():
            if not (known and member.key and is_known(member.key)):
                continue
            name = member.key.text
            if owner.normalised and not path and name not in known:
                name = name.replace("-", "_")
            keys = (*path, name)
            if name not in known:
                yield self._unknown_key(member.key, flag, keys, tuple(known))
                continue
            if known[name].deprecated:
                subject = f"the key `{'.'.join(keys)}` of `{flag}`"
                yield self.advisor.deprecated(member.key, subject, known[name])
            if member.text:
                yield from self._choice(known[name], flag, keys, member.text)
            yield from self._members(known[name], flag, keys, member.members)

    def _unknown_key(
        self, word: Traced, flag: str, keys: tuple[str, ...], siblings: tuple[str, ...]
    ) -> Finding:
        removal = self.advisor.removal(keys[-1], lambda old: old.find(flag, keys))
        hint = nearest_name(keys[-1], siblings, was_removed=removal is not None)
        if elsewhere := self._place_of(flag, keys):
            hint = f"it belongs at `{elsewhere}`"
        subject = f"key `{'.'.join(keys)}` in `{flag}`"
        return self.advisor.missing("unknown-config-key", word, subject, removal, hint)

    def _place_of(self, flag: str, keys: tuple[str, ...]) -> str | None:
        """A key that exists, one level up or down from where it was written."""
        parent = self.options.find(flag, keys[:-1])
        children = self.options.configs.get(parent.config or "", {}) if parent else {}
        places = [(*keys[:-2], keys[-1]), *((*keys[:-1], child, keys[-1]) for child in children)]
        place = next((place for place in places if self.options.find(flag, place)), None)
        return ".".join((flag, *place)) if place else None

    def _choice(
        self, option: Option, flag: str, keys: tuple[str, ...], value: Traced
    ) -> Iterator[Finding]:
        if not value or not is_known(value) or _accepts(option, value.text):
            return

        def accepted(old: Options) -> Option | None:
            was = old.find(flag, keys)
            return (
                replace(was, advice=None)
                if was and was.choices and _accepts(was, value.text)
                else None
            )

        subject = f"value `{value.text}` for `{'.'.join((flag, *keys))}`"
        hint = choices_hint(value.text, option.choices or ())
        # The members of an enum are declared far from the option that takes them.
        removal = self.advisor.removal("" if option.normalised else value.text, accepted)
        yield self.advisor.missing("bad-flag-value", value, subject, removal, hint)


def _accepts(option: Option, value: str) -> bool:
    def fold(text: str) -> str:
        return text.lower().replace("-", "_") if option.normalised else text

    return option.choices is None or fold(value) in map(fold, option.choices)


def _json_flag(options: Options, name: str) -> Option | None:
    option = options.flags.get(name)
    return option if option and option.config else None


def _as_keys(argument: Argument) -> str:
    return f"""write `'{{"key": value}}'`, or `{argument.name}.key value`"""


def _is_no_number(value: str) -> bool:
    """Only the plain cases: units, `auto` and `None` suit some flags, and capitals are blanks."""
    is_word = re.fullmatch(r"[a-z]+", value) and value not in ("auto", "inf", "nan")
    return bool(is_word) or value.startswith("{")
