"""The grammar of one logical line of a requirements file."""

import re
from typing import NamedTuple

from engine_pins.findings import did_you_mean
from engine_pins.formats.entry import normalise

_NAME = r"[A-Za-z0-9](?:[A-Za-z0-9._-]*[A-Za-z0-9])?"
_RELEASE = r"[0-9]{1,20}(?:\.[0-9]{1,20})*(?:(?:a|b|rc)[0-9]{1,9})?(?:\.post[0-9]{1,9})?"
_CLAUSE = rf"(?:[<>]=?|[=!]=){_RELEASE}"
_TEST = r"""(?:python_(?:full_)?version|sys_platform|platform_(?:system|machine)) [<>=!]=? ["'][\w.]+["']"""  # noqa: E501
# A subset of PEP 508 that covers nearly every line of a lock.
_PLAIN = re.compile(
    rf"({_NAME})(?:\[([a-z0-9]+(?:-[a-z0-9]+)*)\])?"
    rf"(=={_RELEASE}(?:\.dev[0-9]{{1,9}})?(?:\+[a-z0-9]+)?|{_CLAUSE}(?:,{_CLAUSE})*|)"
    rf"(?: ?; ({_TEST}(?: (?:and|or) {_TEST})*))?",
    re.ASCII,
)
_ARCHIVE = r"(?i)\.(?:whl|zip|tar|tgz|tbz|txz|tlz|tar\.(?:gz|bz2|xz|lz|lzma))$"
_SHORT_OPTIONS = {
    "-r": "--requirement",
    "-c": "--constraint",
    "-e": "--editable",
    "-i": "--index-url",
    "-f": "--find-links",
    "-C": "--config-settings",
    "--pypi-url": "--index-url",
}
_LINE_OPTIONS = ("--hash", "--config-settings", "--global-option", "--install-option")
_WITH_VALUE = (
    *_SHORT_OPTIONS.values(),
    *_LINE_OPTIONS,
    *("--extra-index-url", "--trusted-host", "--no-binary", "--only-binary", "--use-feature"),
    *("--all-releases", "--only-final"),
)
_FLAGS = ("--no-index", "--pre", "--prefer-binary", "--require-hashes", "--no-require-hashes")


class BadLine(Exception):
    def __init__(self, message: str, hint: str | None = None) -> None:
        super().__init__(message)
        self.hint = hint


class Parsed(NamedTuple):
    """The leading fields of an Entry."""

    name: str
    extras: tuple[str, ...] = ()
    specifier: str = ""
    marker: str | None = None
    url: str | None = None
    editable: bool = False
    options: str = ""


def parse_requirement(written: str, expanded: str) -> Parsed:
    """Parse a line, given before and after `${VAR}` was expanded. A URL stays as written."""
    parsed = _parse_line(expanded, written)
    if parsed.url and written != expanded:
        unexpanded = _parse_line(written, written) if "/" in written else None
        if unexpanded and unexpanded.url:
            return parsed._replace(url=unexpanded.url)
    return parsed


def parse_options(text: str) -> list[tuple[str, str | None]]:
    """Each option's long name and value. As in pip, a unique prefix names an option."""
    words = iter(_split(text))
    options: list[tuple[str, str | None]] = []
    for word in words:
        if not word.startswith("-"):
            raise BadLine(f"`{word}` is not an option, and can't follow one")
        name, _, attached = word.partition("=") if word[:2] == "--" else (word[:2], "", word[2:])
        name = _long_name(name)
        value = attached or (next(words, None) if name in _WITH_VALUE else None)
        if (value is None) != (name in _FLAGS):
            raise BadLine(f"`{name}` {'takes no' if value else 'needs a'} value")
        if name == "--hash" and not re.fullmatch(r"sha(?:256|384|512):\w+", value or ""):
            raise BadLine(f"`{value}` is not a hash", "write it as `sha256:HEX`")
        options.append((name, value))
    return options


def _split(text: str) -> list[str]:
    if '"' not in text and "'" not in text:
        return text.split()
    import shlex

    try:
        # Doubled, so that the backslashes of a Windows path survive.
        return shlex.split(text.replace("\\", "\\\\"))
    except ValueError as error:
        raise BadLine("a quote is not closed") from error


def _long_name(name: str) -> str:
    known = {*_WITH_VALUE, *_FLAGS}
    name = _SHORT_OPTIONS.get(name, name)
    matches = [name] if name in known else [option for option in known if option.startswith(name)]
    if len(matches) != 1:
        raise BadLine(f"`{name}` is not an option of requirements files", did_you_mean(name, known))
    return matches[0]


def _parse_line(text: str, shown: str) -> Parsed:
    editable = text.startswith("-")
    if editable:
        text = re.sub(r"^(?:-e|--[a-z]+)[=\s]*", "", text)
    options = ""
    if "-" in text and (first := re.search(r"\s(?:--[a-z]|-C)", text)):
        text, options = text[: first.start()].rstrip(), text[first.start() + 1 :]
        if not re.fullmatch(r"(?:--hash=sha256:[0-9a-f]+ *+)++", options):
            parse_options(options)
    if not editable and (plain := _PLAIN.fullmatch(text)) and not _is_archive(plain[1]):
        name, extra, specifier, marker = plain.groups()
        if not marker or (not re.search(r" [=!] ", marker) and not _has_odd_quotes(marker)):
            extras = (extra,) if extra else ()
            return Parsed(normalise(name), extras, specifier, marker, None, False, options)
    if editable:
        text = text.strip("\"'") if text[:1] in "\"'" else text
    is_named = re.match(rf"{_NAME}\s*(?:\[[^\]]*\])?\s*@", text)
    head = re.sub(r"\[[^\]]*\]$", "", text.partition(";")[0].strip())
    is_location = editable or head.startswith(".") or re.search(r"[/\\]", head) or _is_archive(head)
    parsed = _location(text, shown) if is_location and not is_named else _named(text, shown)
    return parsed._replace(editable=editable, options=options)


def _has_odd_quotes(marker: str) -> bool:
    return bool(re.search(r""" "[\w.]+'| '[\w.]+\"""", marker))


def _is_archive(text: str) -> bool:
    return "." in text and re.search(_ARCHIVE, text) is not None


def _named(text: str, shown: str) -> Parsed:
    from packaging.requirements import Requirement

    try:
        requirement = Requirement(text)
        marker = str(requirement.marker) if requirement.marker else None
    except (ValueError, SyntaxError, RecursionError) as error:
        unset = re.search(r"\$\{(\w+)\}", text)
        hint = f"set the variable {unset[1]}" if unset else None
        if re.search(r"^[^<>=!~;]+=[^=]", text):
            hint = "write `==` for an exact version"
        why = str(error).partition("\n")[0]
        raise BadLine(f"`{shown[:120]}` is not a requirement: {why[:160]}", hint) from error
    extras = tuple(sorted(normalise(extra) for extra in requirement.extras))
    clauses = sorted(map(str, requirement.specifier), key=lambda clause: (clause[0] != ">", clause))
    return Parsed(normalise(requirement.name), extras, ",".join(clauses), marker, requirement.url)


def _location(text: str, shown: str) -> Parsed:
    """A URL or a path. Its name comes from `#egg=` or a wheel's file name, where it has one."""
    # A URL may hold a semicolon, so there a marker needs a space after it.
    url, _, marker = text.partition("; " if "://" in text else ";")
    url, extras = url.strip(), ""
    if not url or re.match(r"[^/\\]*[<>=]=", url):
        raise BadLine(f"`{shown[:120]}` is neither a requirement nor a URL or path")
    if egg := re.search(r"[#&]egg=([^&]+)", url):
        from urllib.parse import unquote

        name = unquote(egg[1])
    else:
        if bracketed := re.fullmatch(r"(.+)(\[[^\]]*\])", url):
            url, extras = bracketed.groups()
        wheel = re.search(r"([^/\\-]+)-[^/\\]+\.whl(?:[#?].*)?$", url)
        name = wheel[1] if wheel else ""
    parsed = _named(f"{name or 'unnamed'}{extras}{';' if marker else ''}{marker}", shown)
    if egg and parsed.extras:
        url = url.replace(egg[1], name.partition("[")[0])
    return parsed._replace(name=parsed.name if name else "", url=url)
