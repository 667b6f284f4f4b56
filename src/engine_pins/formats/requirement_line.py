"""The grammar of one logical line of a requirements file."""

import re
from contextlib import suppress
from functools import cache, lru_cache
from typing import NamedTuple

from engine_pins.findings import did_you_mean, redact
from engine_pins.formats.entry import PACKAGE_NAME, normalise

SHARED_LINES = 4096
"""The locks of a workspace repeat each other's lines, so this many are read only once."""

_RELEASE = r"\d{1,20}(?:\.\d{1,20})*(?:(?:a|b|rc)\d{1,9})?(?:\.post\d{1,9})?(?:\.dev\d{1,9})?"
_RANGE = rf"(?:(?:[<>]=?|[=!]=){_RELEASE}(?:,(?=[<>=!])|(?![<>=!])))*"
# A subset of PEP 508 that covers nearly every line of a lock: name, extra, URL, range, marker.
_PLAIN = re.compile(
    rf"({PACKAGE_NAME})(?:\[([a-z0-9]+(?:-[a-z0-9]+)*)\])?"
    rf"(?: @ ([a-z+]+://\S+)|(==\d{{1,9}}(?:\.\d{{1,9}})*\+[a-z0-9]+|{_RANGE})(?: ?; (.+))?)",
    re.ASCII,
)
_PLAIN_TEST = (
    r"(?a)(?:python_(?:full_)?version|sys_platform|os_name|implementation_name"
    r"""|platform_(?:system|machine|python_implementation)) (?:[<>]=?|[=!]=) (["'])[\w.*]+\1"""
)
_PLAIN_HASHES = r"(?:--hash=sha256:[0-9a-f]++(?: ++|\Z))++"
_FIRST_OPTION = re.compile(r"\s(?:--[a-z]|-C)")
_ARCHIVES = (
    *(".whl", ".zip", ".tar", ".tgz", ".tbz", ".txz", ".tlz"),
    *(".tar.gz", ".tar.bz2", ".tar.xz", ".tar.lz", ".tar.lzma"),
)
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
_LONGEST_QUOTE = 120
_FLAGS = ("--no-index", "--pre", "--prefer-binary", "--require-hashes", "--no-require-hashes")


class BadLine(Exception):
    """A line that pip would refuse. The caller knows its file and number."""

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


@lru_cache(maxsize=SHARED_LINES)
def parse_requirement(written: str, expanded: str) -> Parsed:
    """Parse a line, given before and after `${VAR}` was expanded. A URL stays as written."""
    parsed = _parse_line(expanded, written)
    if parsed.url and written != expanded and "/" in written:
        with suppress(BadLine):
            return parsed._replace(url=_parse_line(written, written).url or parsed.url)
    return parsed


def split_option(word: str) -> tuple[str, str | None]:
    """The name in `--name=value` or `-nvalue`, and the value, if one is attached."""
    if word.startswith("--"):
        name, equals, value = word.partition("=")
        return name, value if equals else None
    return word[:2], word[2:].removeprefix("=") or None


def parse_options(text: str, shown: str | None = None) -> list[tuple[str, str | None]]:
    """Each option's long name and value. As in pip, a unique prefix names an option."""
    words = iter(_split(text))
    options: list[tuple[str, str | None]] = []
    for word in words:
        if not word.startswith("-"):
            message = f"{_quoted(shown or text)} has a word that belongs to no option"
            raise BadLine(message, "put each requirement on a line of its own")
        name, value = split_option(word)
        name = _long_name(name)
        if name in _FLAGS and value:
            raise BadLine(f"`{name}` takes no value")
        if name in _WITH_VALUE and (value := value or next(words, None)) is None:
            raise BadLine(f"`{name}` needs a value")
        if name == "--editable":
            raise BadLine("`--editable` must start its line")
        if name == "--hash" and not re.fullmatch(r"(?:md5|sha256|sha384|sha512):\w+", value or ""):
            raise BadLine("a `--hash` has no known algorithm or no digest", "write `sha256:HEX`")
        options.append((name, value))
    return options


def _quoted(text: str) -> str:
    """A broken line for a message. Its URL may be too broken for `redact`, so hide more."""
    before, at, after = redact(text).rpartition("@")
    user, colon, _ = before.partition(":")
    shown = f"{user}:***{at}{after}" if colon else f"{user}{at}{after}"
    if len(shown) > _LONGEST_QUOTE:
        shown = f"{shown[:_LONGEST_QUOTE]}..."
    return f"`{shown}`"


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
        message = f"{_quoted(name)} is not an option of requirements files"
        raise BadLine(message, did_you_mean(name, known))
    return matches[0]


def _parse_line(text: str, shown: str) -> Parsed:
    editable = text.startswith("-")
    if editable:
        flag = re.match(r"-e|--[a-z]*", text)
        if not flag or _long_name(flag[0]) != "--editable":
            raise BadLine(f"{_quoted(shown)} is an option, not a requirement")
        text = text[flag.end() :].lstrip("= \t")
    options = ""
    if first := _FIRST_OPTION.search(text):
        text, options = text[: first.start()].rstrip(), text[first.start() + 1 :]
        if not re.fullmatch(_PLAIN_HASHES, options):
            parse_options(options, shown)
    parsed = None if editable else _plain(text, options)
    if parsed:
        return parsed
    if editable and text.startswith(("'", '"')):
        text = text.strip(text[0])
    has_name = re.match(rf"{PACKAGE_NAME}\s*+(?:\[[^\]]*\])?\s*@", text)
    if not has_name and (editable or _is_location(text)):
        return _location(text, shown)._replace(editable=editable, options=options)
    return _named(text, shown)._replace(editable=editable, options=options)


def _plain(text: str, options: str) -> Parsed | None:
    """The usual line of a lock, read without `packaging`, which takes 24 times as long."""
    plain = _PLAIN.fullmatch(text)
    if not plain:
        return None
    name, extra, url, specifier, marker = plain.groups()
    if is_archive(name) or (marker and not _is_plain_marker(marker)):
        return None
    extras = (extra,) if extra else ()
    return Parsed(normalise(name), extras, specifier or "", marker, url, False, options)


@cache
def _is_plain_marker(marker: str) -> bool:
    """Comparisons of common variables, joined by `and` and `or`, in brackets one deep."""
    shape = re.sub(_PLAIN_TEST, "\n", marker).replace(" and ", "&&").replace(" or ", "&&")
    is_plain = re.fullmatch(r"(?:(?:\n|\((?:\n&&)+\n\))&&)+", f"{shape}&&")
    return "&" not in marker and bool(is_plain)


def _is_location(text: str) -> bool:
    start, _ = _without_extras(re.split("[;@]", text)[0].strip())
    return bool(re.search(r"^(?:\.|file:|(?:git|hg|svn|bzr)\+)|[/\\]", start)) or is_archive(start)


def is_archive(text: str) -> bool:
    return text.lower().endswith(_ARCHIVES)


def _without_extras(text: str) -> tuple[str, str]:
    """A path or a URL, and the `[extras]` at its end."""
    location, bracket, extras = text.rpartition("[")
    return (location, bracket + extras) if location and extras.endswith("]") else (text, "")


def _named(text: str, shown: str) -> Parsed:
    from packaging.requirements import Requirement

    try:
        # uv takes a marker right after a URL, where the standard wants a space first.
        requirement = Requirement(re.sub(r"(@\s*\S+);\s", r"\1 ; ", text, count=1))
        marker = str(requirement.marker) if requirement.marker else None
    except (ValueError, SyntaxError, RecursionError) as error:
        why = str(error).partition("\n")[0][:160]
        raise BadLine(f"{_quoted(shown)} is not a requirement: {why}", _hint(text)) from error
    if any(name.endswith("_") for name in (requirement.name, *requirement.extras)):
        raise BadLine(f"{_quoted(shown)} is not a requirement: a name can't end in `_`")
    extras = tuple(sorted({normalise(extra) for extra in requirement.extras}))
    clauses = sorted(map(str, requirement.specifier), key=lambda clause: (clause[0] != ">", clause))
    return Parsed(normalise(requirement.name), extras, ",".join(clauses), marker, requirement.url)


def _hint(broken: str) -> str | None:
    if broken.startswith(("<<<<<<<", "|||||||", "=======", ">>>>>>>")):
        return "finish the merge that left this line"
    if re.search(r"^[^<>=!~;]+=[^=]", broken):
        return "write `==` for an exact version"
    unset = re.search(r"\$\{(\w+)\}", broken)
    return f"set the variable {unset[1]}" if unset else None


def _location(text: str, shown: str) -> Parsed:
    """A URL or a path. Its name comes from `#egg=` or a wheel's file name, where it has one."""
    # A URL may hold a semicolon, so there a marker needs a space after it.
    url, _, marker = text.partition("; " if "://" in text else ";")
    url, extras = url.strip(), ""
    scheme, is_url, _ = url.partition("://")
    if not url or re.match(r"[^/\\]*[<>=]=", url) or (is_url and re.search(r"[\s\[]", scheme)):
        raise BadLine(f"{_quoted(shown)} is neither a requirement nor a URL or path")
    if egg := re.search(r"[#&]egg=([^&]+)", url):
        from urllib.parse import unquote

        name = unquote(egg[1])
    else:
        url, extras = _without_extras(url)
        filename = re.split(r"[/\\]", re.split("[#?]", url)[0])[-1]
        name = filename.partition("-")[0] if filename.endswith(".whl") and "-" in filename else ""
    parsed = _named(f"{name or 'unnamed'}{extras}{';' if marker else ''}{marker}", shown)
    if egg and parsed.extras:
        url = url.replace(egg[1], name.partition("[")[0])
    return parsed._replace(name=parsed.name if name else "", url=url)
