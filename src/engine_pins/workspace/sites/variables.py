"""Variables, keys and options that hold the package's version: `ARG VLLM_VERSION=0.27.1`."""

import re
from collections.abc import Iterator

from engine_pins.workspace.sites.images import BUILD_WORDS, is_other_product
from engine_pins.workspace.sites.site import VERSION, Site, Source

_VERSION_WORDS = frozenset({"version", "ver", "tag", "ref", "release", "branch", "commit"})
_PLAIN_WORDS = frozenset(
    {
        "default",
        "pin",
        "pinned",
        "target",
        "image",
        "docker",
        "base",
        "openai",
        "git",
        "pip",
        "wheel",
    }
)
_LIMIT_WORDS = frozenset(
    {"min", "minimum", "max", "maximum", "old", "prev", "previous", "legacy", "baseline", "since"}
)
_VALUE = r"""["']?(?:&[\w-]+ +["']?)?(?:\$\{\w+:?[-=]["']?)?(?P<value>\w[\w.+-]*)"""
_ASSIGNMENTS = (
    # NAME=, NAME ?=, "name":, and a default in ${NAME:-...}. `$NAME = x` compares.
    rf"""(?<![\w$-])(?P<name>[\w-]++)["']?(?:[ \t]*(?:[:?]{{0,2}}=|:-|:)[ \t]*){_VALUE}""",
    rf"(?:\b(?i:ENV|setenv)[ \t]+|(?<!\S)--)(?P<name>[\w-]+)[ \t]+{_VALUE}",
)


def assignments(source: Source, name: str = "") -> Iterator[re.Match[str]]:
    """Every assignment on the lines with this pattern, or else with the package's name."""
    for line in source.search(".+", name):
        for pattern in _ASSIGNMENTS:
            position = line.start()
            while found := re.compile(pattern).search(source.code, position, line.end()):
                # A value may itself be an assignment: `--build-arg NAME=1`, `ARGS=NAME=1`.
                position = found.end("name")
                yield found


def variable_sites(source: Source) -> Iterator[Site]:
    for found in assignments(source):
        yield from value_sites(source, found["name"], found.span("value"))


def value_sites(source: Source, variable: str, span: tuple[int, int]) -> Iterator[Site]:
    """The site, if any, of the value at `span`, which is given to `variable`."""
    around = source.around_name(variable)
    if around is None:
        return
    before, after = around
    if is_other_product(after) or not _LIMIT_WORDS.isdisjoint(before + after):
        return
    others = {*before, *after} - _VERSION_WORDS - _PLAIN_WORDS
    if after and after[-1] in _VERSION_WORDS and not others:
        yield from version_sites(source, variable, span)
    elif (BUILD_WORDS | _VERSION_WORDS | _PLAIN_WORDS).issuperset(after):
        value = source.code[slice(*span)]
        doubt = "its name does not show that it follows the package's own releases"
        yield source.site("hint", f"{variable}={value}", span, value, doubt)


def version_sites(
    source: Source, variable: str, span: tuple[int, int], doubt: str | None = None
) -> Iterator[Site]:
    """The site, if any, of a value that is known to be the package's version."""
    value = source.code[slice(*span)]
    shown = f"{variable}={value}"
    version = re.compile(rf"v?({VERSION})(.*)").fullmatch(source.code, *span)
    if version and re.match(r"\+(?!cpu|cu\d)", version[2]):
        yield source.site("foreign", shown, span, value, "this is the version of a fork")
    elif version:
        doubt = "not every release has this variant" if version[2] else doubt
        yield source.site("version", shown, version.span(1), version[1], doubt)
    elif re.fullmatch("[0-9a-f]{7,40}", value):
        yield source.site("foreign", shown, span, doubt="it names a commit")
    else:
        yield source.site("hint", shown, span, value, "this is not written as a version")


def followed_sites(source: Source, use: Site) -> Iterator[Site]:
    """Where the variable of `vllm==$X` or `vllm/vllm-openai:$X` is set, whatever its name."""
    variable = re.findall(r"[\w-]+", re.split(r"[:|]", use.value.partition("$")[2])[0])[-1:]
    if not variable or source.mentions(variable[0]):
        return
    name = re.escape(variable[0])
    words = source.search(r"(?:\{\{ *|\S)++", name)
    uses = (word[0] for word in words if word.end() <= use.start or use.end <= word.start())
    expansion = re.compile(rf"\$[{{( ]*(?:\w+\.)*{name}\b")
    is_shared = any(expansion.search(word) and not source.mentions(word) for word in uses)
    doubt = "other things use this variable too" if is_shared else None
    settings = [found for found in assignments(source, name) if found["name"] == variable[0]]
    for found in settings:
        yield from version_sites(source, variable[0], found.span("value"), doubt)
    if not settings:
        yield use._replace(kind="foreign", doubt=f"`{variable[0]}` is set somewhere else")
