"""Variables, keys and options that hold the package's version: `ARG VLLM_VERSION=0.27.1`."""

import re
from collections.abc import Iterator

from engine_pins.workspace.sites.names import BUILD_WORDS, is_other_product
from engine_pins.workspace.sites.site import Site, Span
from engine_pins.workspace.sites.site_file import SiteFile
from engine_pins.workspace.sites.versions import VERSION

_VERSION_WORDS = frozenset({"version", "ver", "tag", "ref", "release", "branch", "commit"})
PLAIN_WORDS = frozenset(
    {"default", "pin", "pinned", "target", "image", "docker", "base", "openai"}
    | {"git", "pip", "wheel"}
)
_PAST_WORDS = frozenset(
    {"min", "minimum", "old", "prev", "previous", "legacy", "baseline", "since"}
)
_CAP_WORDS = frozenset({"max", "maximum"})

# After any quote, YAML anchor or `${OTHER:-`.
_VALUE = r"""["']?(?:&[\w-]+ +["']?)?(?:\$\{\w+:?[-=]["']?)?(?P<value>\w[\w.+-]*)"""
_ASSIGNMENTS = (
    # NAME=, NAME ?=, "name":, and a default in ${NAME:-...}. `$NAME = x` compares.
    rf"""(?<![\w$-])(?P<name>[\w-]++)["']?(?:[ \t]*(?:[:?]{{0,2}}=|:-|:)[ \t]*){_VALUE}""",
    # ENV NAME value, and --name value.
    rf"(?:\b(?i:ENV|setenv)[ \t]+|(?<!\S)--)(?P<name>[\w-]+)[ \t]+{_VALUE}",
)


def variable_sites(file: SiteFile) -> Iterator[Site]:
    for found in assignments(file):
        yield from value_sites(file, found["name"], found.span("value"))


def assignments(file: SiteFile, on_lines_with: str = "") -> Iterator[re.Match[str]]:
    """Every assignment on the lines with this pattern, or else with the package's name."""
    for line in file.search(".+", on_lines_with):
        for pattern in _ASSIGNMENTS:
            position = line.start()
            while found := re.compile(pattern).search(file.code, position, line.end()):
                # A value may itself be an assignment: `--build-arg NAME=1`, `ARGS=NAME=1`.
                position = found.end("name")
                yield found


def value_sites(file: SiteFile, variable: str, span: Span) -> Iterator[Site]:
    """The site, if any, of the value at `span`, judged by the name of its variable."""
    around = file.words_around_name(variable)
    if around is None:
        return
    before, after = around
    words = {*before, *after}
    if is_other_product(after) or words & _PAST_WORDS:
        return
    value = file.at(span)
    shown = f"{variable}={value}"
    if words & _CAP_WORDS:
        if re.fullmatch(VERSION, value):
            yield file.site("supported", shown, span, f"<={value}")
    elif after and after[-1] in _VERSION_WORDS and words <= _VERSION_WORDS | PLAIN_WORDS:
        yield version_site(file, variable, span)
    elif set(after) <= BUILD_WORDS | _VERSION_WORDS | PLAIN_WORDS:
        why = "its name does not show that it follows the package's own releases"
        yield file.site("mention", shown, span, value, why)


def version_site(file: SiteFile, variable: str, span: Span, why_manual: str | None = None) -> Site:
    """The site of a value that is known to be the package's version."""
    value = file.at(span)
    shown = f"{variable}={value}"
    if version := re.compile(rf"v?({VERSION})(.*)").fullmatch(file.code, *span):
        suffix = version[2]
        if re.match(r"\+(?!cpu|cu\d)", suffix):
            return file.site("foreign", shown, span, value, "this is the version of a fork")
        if suffix:
            why_manual = "not every release has this variant"
        return file.site("version", shown, version.span(1), version[1], why_manual)
    if re.fullmatch("[0-9a-f]{7,40}", value):
        return file.site("foreign", shown, span, why_manual="it names a commit")
    return file.site("mention", shown, span, value, "this is not written as a version")


def variable_of(use: Site) -> str | None:
    """The `X` of a derived site such as `vllm==${X}`, `:${{ env.X }}` or `:${X:-latest}`."""
    expansion = re.split(r"[:|})]", use.value.partition("$")[2])[0]
    names: list[str] = re.findall(r"[\w-]+", expansion)
    return names[-1] if names else None


def settings_of(file: SiteFile, variable: str) -> list[Span]:
    """The values that this file gives to the variable."""
    found = assignments(file, re.escape(variable))
    return [setting.span("value") for setting in found if setting["name"] == variable]


def setting_sites(file: SiteFile, use: Site) -> Iterator[Site]:
    """Where the variable of `vllm==$X` or `vllm/vllm-openai:$X` is set, whatever its name."""
    variable = variable_of(use)
    if not variable or file.is_named_in(variable):
        return
    settings = settings_of(file, variable)
    if not settings:
        yield use._replace(kind="foreign", why_manual=f"`{variable}` is set somewhere else")
    why_manual = "other things use this variable too" if _is_shared(file, variable, use) else None
    for span in settings:
        yield version_site(file, variable, span, why_manual)


def _is_shared(file: SiteFile, variable: str, use: Site) -> bool:
    name = re.escape(variable)
    for word in file.search(r"(?:\{\{ *|\S)++", name):
        is_elsewhere = word.end() <= use.start or use.end <= word.start()
        expands_it = re.search(rf"\$[{{( ]*(?:\w+\.)*{name}\b", word[0])
        if is_elsewhere and expands_it and not file.is_named_in(word[0]):
            return True
    return False
