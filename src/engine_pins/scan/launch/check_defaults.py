"""`default-changed`: an option that a launch leaves unset has another default than it had."""

import json
import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence

from engine_pins.engines.engine import Certainty
from engine_pins.engines.options import Option, Options, as_keyword
from engine_pins.findings import Finding
from engine_pins.formats.shell_text import Traced
from engine_pins.scan.launch.advice import Advisor
from engine_pins.scan.launch.check_flags import LaunchCheck
from engine_pins.scan.launch.check_values import accepts
from engine_pins.scan.launch.launch import Launch, is_example
from engine_pins.scan.wording import counted

_UNSET = "null"
_AS_GOOD_AS_UNSET = (_UNSET, '""', '"auto"')


def changed_defaults(checks: Sequence[LaunchCheck], advisor: Advisor) -> Iterator[Finding]:
    """One finding for each option, at the first launch that leaves it unset."""
    if advisor.previous is None:
        return
    given = _settings_by_launch(checks)
    if not given:
        return
    with_keywords = {check.launch.program for check in checks if check.launch.has_keywords}
    options = advisor.releases.options(advisor.version)
    for old, new in _changes(advisor.options_before, options):
        programs = [program for program, settings in given.items() if new.setting not in settings]
        if not programs:
            continue
        message = f"`{new.name}` is not set here, and its default goes from {_shown(old)} in "
        message += f"{advisor.package} {advisor.previous} to {_shown(new)} in {advisor.version}"
        if others := len(programs) - 1:
            message += f" (and in {counted(others, 'other place')})"
        hint = _way_to_keep(old, new, options, as_keywords=programs[0] in with_keywords)
        yield advisor.finding("default-changed", programs[0], new.name, message, hint)


def _settings_by_launch(checks: Sequence[LaunchCheck]) -> dict[Traced, set[str | None]]:
    """What each launch sets: by its command or its options file, on any way through its script."""
    settings: dict[Traced, set[str | None]] = defaultdict(set)
    for check in checks:
        if not _starts_server(check.launch) or not _runs_model(check):
            continue
        own = settings[check.launch.program]
        for argument in check.arguments:
            option = check.match(argument)
            own.add(option.setting if option else as_keyword(argument.name))
    return dict(sorted(settings.items(), key=lambda item: _place(item[0])))


def _starts_server(launch: Launch) -> bool:
    is_sure = launch.certainty in (Certainty.ENGINE, Certainty.LIKELY, Certainty.WRAPPER)
    return is_sure and launch.is_whole and not is_example(launch.program.origin)


def _runs_model(check: LaunchCheck) -> bool:
    """Another entry, such as a benchmark's client, has flags and defaults of its own."""
    server = check.advisor.releases.options(check.advisor.version)
    return len(server.flags.keys() & check.options.flags.keys()) * 2 > len(server.flags)


def _place(program: Traced) -> tuple[str, int]:
    return str(program.origin.path), program.origin.line or 0


def _changes(before: Options, after: Options) -> Iterator[tuple[Option, Option]]:
    for name, new in after.flags.items():
        old = before.flags.get(name)
        if old is None or name != new.name or new.deprecated or old.deprecated:
            continue
        if old.default is None or new.default is None:
            continue
        if json.loads(old.default) == json.loads(new.default):
            continue
        # A release often only spells out, or stops spelling out, that nothing is chosen.
        is_respelt = old.default in _AS_GOOD_AS_UNSET and new.default in _AS_GOOD_AS_UNSET
        if not is_respelt and (old.default, new.default) != (_UNSET, "false"):
            yield old, new


def _shown(option: Option) -> str:
    return "the engine's own choice" if option.default == _UNSET else f"`{_as_word(option)}`"


def _as_word(option: Option) -> str:
    value = json.loads(option.default or _UNSET)
    return shlex.quote(value) if isinstance(value, str) else str(option.default)


def _way_to_keep(old: Option, new: Option, options: Options, *, as_keywords: bool) -> str:
    if old.default == _UNSET:
        return (
            f"it was chosen at run time: if that matters, set `{new.name}` to what the log showed"
        )
    if as_keywords:
        return f"to keep the old behaviour, set `{new.setting}` to `{_as_word(old)}`"
    flag = f"{new.name} {_as_word(old)}"
    if new.takes == "nothing":
        flag = new.name if old.default == "true" else f"--no-{new.name[2:]}"
        can_keep = flag in options.flags and old.takes == "nothing"
    else:
        can_keep = accepts(new, Traced(_as_word(old)))
    return f"to keep the old behaviour, add `{flag}`" if can_keep else "no flag keeps the old one"
