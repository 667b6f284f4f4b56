"""Requirements that are written inside another kind of file: `pip install vllm==0.27.1`."""

import re
from collections.abc import Iterator

from engine_pins.formats.entry import specifier_set
from engine_pins.workspace.sites.site import VERSION, Site, Source

_CLAUSE = rf"(?:===?|[!~<>]=|[<>]) *v?(?:{VERSION}|\d+)(?:\.\*|\+[\w.]+)?"
_INSTALLER = r"\b(?:pip[\d.x]*|uvx?|poetry|pdm|conda|mamba|micromamba|pixi|(?i:\w*install\w*))\b"
_PACKAGE_LIST = r"(?i:packages|pkgs|deps|dependencies|requirements)\w*\s*[:?+]?[=:]"
_TALK = (
    r"\b(?:echo|printf|grep|sed|print|raise)(?![\w-]|[\"']? *[=:])"
    r"""|\b(?:description|help)["']? *[=:] *\(?f?(?:"[^"]*|'[^']*|[^"'\[]*)$"""
)
# What may stand before a requirement that is a whole value: a list's bracket, or an assignment.
_STARTS_VALUE = r"""(?:^\s*|[\[(,=]\s*|:-|: +)f?["']?$"""


def pin_sites(source: Source) -> Iterator[Site]:
    pattern = (
        rf"(?:(?<![\w./$-])|(?<=:-)){source.name}(?: ?\[[\w, .-]*\])? *(?:\( *)?(?:"
        rf"==v?\$\{{\w+:?-(?P<default>{VERSION})\}}"
        rf"|(?P<specifier>{_CLAUSE}(?: *, *{_CLAUSE})*+)(?P<rest>[\w.*+$-]*)"
        r"|==(?P<variable>v?\$[{( ]*[\w.-]+[ })]*)(?P<label>\+\w+)?)"
    )
    for found in source.search(pattern):
        if found["default"]:
            yield source.site("version", found[0], found.span("default"), found["default"])
        elif found["variable"]:
            doubt = "not every release has this build" if found["label"] else None
            yield source.site("derived", found[0], found.span(), found["variable"], doubt)
        elif not found["rest"] and _is_installed(source, found):
            yield requirement_site(source, found[0], found.span("specifier"))
        elif re.fullmatch(r"==[^,]+", found["specifier"]):
            doubt = "nothing shows that this is installed as written"
            yield source.site("hint", found[0], found.span(), found[0], doubt)


def requirement_site(
    source: Source, shown: str, span: tuple[int, int], doubt: str | None = None
) -> Site:
    specifier = re.sub(r"[\s\\()]", "", source.code[slice(*span)])
    try:
        specifier_set("" if doubt else specifier)
    except ValueError:
        return source.site("foreign", shown, span, specifier, "this is not a standard specifier")
    if "+" in specifier:
        doubt = doubt or "not every release has this build"
    return source.site("requirement", shown, span, specifier, doubt)


def _is_installed(source: Source, found: re.Match[str]) -> bool:
    """False for a requirement that a message, a description or a condition only talks about."""
    start, end = source.statement(found.start())
    before, after = source.code[start : found.start()], source.code[found.end() : end]
    command = re.split(r"&&|\|\||[;|]\s(?!\w+ *(?:[=!<>]|in\b))", before)[-1]
    if re.search(_TALK, command):
        return False
    if re.fullmatch(r"""\s*- +["']?""", before):
        # A bullet in a description looks the same as an item of a YAML list.
        parents = re.findall(r"(?m)^ *(?:- +(?=\S+:\s*$)|(?=[^\s-]))(.*)", source.code[:start])
        return bool(parents and re.search(rf"{_PACKAGE_LIST}|\b(?:pip|args|command):", parents[-1]))
    is_whole_value = re.search(_STARTS_VALUE, before) and re.match(
        r"""\)?\s*(?:["',;\]}]|$)""", after
    )
    in_package_list = re.search(_PACKAGE_LIST, command)
    return bool(is_whole_value or in_package_list or re.search(_INSTALLER, command))
