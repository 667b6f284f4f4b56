"""Name the characters that a web page put beside a launch's flags."""

from collections.abc import Iterator

from engine_pins.findings import Finding
from engine_pins.formats.pasted import find_pasted
from engine_pins.formats.shell_text import Traced
from engine_pins.scan.launch.check_flags import LaunchCheck
from engine_pins.scan.launch.finders.retype import retype


def pasted_findings(check: LaunchCheck) -> Iterator[Finding]:
    for word in check.launch.pasted:
        if _is_padded_number(word, check):
            continue
        pasted = find_pasted(word.text)[0]
        character = word[pasted.offset : pasted.offset + 1]
        meant = [each.word.text for each in retype([word])]
        flags = [text.partition("=")[0] for text in meant if text.startswith("-")]
        # Only a flag is shown: a value may be a secret.
        place = f"at `{flags[0]}`" if flags else "in this command"
        message = f"{check.advisor.package} can't read the pasted character {pasted} {place}"
        hint = pasted.hint
        if pasted.typed == "-" and flags:
            hint = f"type `{flags[0]}` with plain hyphens"
        code = "unknown-flag" if flags else "bad-flag-value"
        yield check.advisor.finding(code, character, f"U+{ord(character.text):04X}", message, hint)


def _is_padded_number(word: Traced, check: LaunchCheck) -> bool:
    """Python's `int` and `float` drop any kind of space around a number."""
    for argument in check.arguments:
        for value in filter(None, argument.values[:1]):
            written = (
                value.text if argument.attached is None else f"{argument.word.text}={value.text}"
            )
            unpadded = word.text.strip() if argument.attached is None else word.text.rstrip()
            if unpadded == written and value.origin == word.origin:
                option = check.match(argument)
                return bool(option and option.numeric)
    return False
