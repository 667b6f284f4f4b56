"""Requirements that are written inside another kind of file: `pip install vllm==0.27.1`."""

import re
from collections.abc import Iterator

from engine_pins.formats.entry import specifier_set
from engine_pins.workspace.sites.site import Site, Span
from engine_pins.workspace.sites.site_file import SiteFile
from engine_pins.workspace.sites.versions import VERSION

_CLAUSE = rf"(?:===?|[!~<>]=|[<>])[ ]*v?(?:{VERSION}|\d+)(?:\.\*|\+[\w.]+)?"
_AFTER_NAME = rf"""(?x:
    (?:[ ]?\[[\w, .-]*\])? [ ]* (?:\([ ]*)?
    (?: ==v?\$\{{\w+:?-(?P<default>{VERSION})\}}
      | (?P<specifier> {_CLAUSE} (?:[ ]*,[ ]*{_CLAUSE})*+ ) (?P<rest> [\w.*+$-]* )
      | ==(?P<variable> v?\$[{{( ]*[\w.-]+[ }})]* ) (?P<label> \+\w+ )?
    ))"""
_INSTALLER = r"\b(?:pip[\d.x]*|uvx?|poetry|pdm|conda|mamba|micromamba|pixi|(?i:\w*install\w*))\b"
_PACKAGE_LIST = r"(?i:packages|pkgs|deps|dependencies|requirements)\w*\s*[:?+]?[=:]"
_MESSAGE = (
    r"\b(?:echo|printf|grep|sed|print|raise)(?![\w-]|[\"']? *[=:])"
    r"""|\b(?:description|help)["']? *[=:] *\(?f?(?:"[^"]*|'[^']*|[^"'\[]*)$"""
)
# A marker also follows a semicolon.
_COMMAND_SEPARATOR = r"&&|\|\||[;|]\s(?!\w+ *(?:[=!<>]|in\b))"
_BEFORE_VALUE = r"""(?:^\s*|[\[(,=]\s*|:-|: +)f?["']?$"""
_AFTER_VALUE = r"""\)?\s*(?:["',;\]}]|$)"""
_YAML_ITEM = r"""\s*- +["']?"""
_YAML_KEY_LINE = r"(?m)^ *(?:- +(?=\S+:\s*$)|(?=[^\s-]))(.*)"
_HAS_LABEL = "not every release has this build"


def install_line_sites(file: SiteFile) -> Iterator[Site]:
    for found in file.search(rf"(?:(?<![\w./$-])|(?<=:-)){file.name}{_AFTER_NAME}"):
        if found["default"]:
            yield file.site("version", found[0], found.span("default"), found["default"])
        elif found["variable"]:
            why_manual = _HAS_LABEL if found["label"] else None
            yield file.site("derived", found[0], found.span(), found["variable"], why_manual)
        elif not found["rest"] and _is_installed(file, found):
            yield requirement_site(file, found[0], found.span("specifier"))
        elif re.fullmatch(r"==[^,]+", found["specifier"]):
            why_manual = "nothing shows that this is installed as written"
            yield file.site("mention", found[0], found.span(), found[0], why_manual)


def requirement_site(file: SiteFile, shown: str, span: Span, why_manual: str | None = None) -> Site:
    """The site of the specifier at `span`."""
    specifier = re.sub(r"[\s\\()]", "", file.at(span))
    if why_manual:
        return file.site("requirement", shown, span, specifier, why_manual)
    try:
        specifier_set(specifier)
    except ValueError:
        return file.site("foreign", shown, span, specifier, "this is not a standard specifier")
    return file.site(
        "requirement", shown, span, specifier, _HAS_LABEL if "+" in specifier else None
    )


def _is_installed(file: SiteFile, found: re.Match[str]) -> bool:
    """False for a requirement that a message, a description or a condition only talks about."""
    start, end = file.statement(found.start())
    before, after = file.code[start : found.start()], file.code[found.end() : end]
    command = re.split(_COMMAND_SEPARATOR, before)[-1]
    if re.search(_MESSAGE, command):
        return False
    if re.fullmatch(_YAML_ITEM, before):
        # A bullet in a description looks the same, so the key above it decides.
        keys = re.findall(_YAML_KEY_LINE, file.code[:start])
        return bool(keys and re.search(rf"{_PACKAGE_LIST}|\b(?:pip|args|command):", keys[-1]))
    if re.search(_BEFORE_VALUE, before) and re.match(_AFTER_VALUE, after):
        return True
    return re.search(f"{_PACKAGE_LIST}|{_INSTALLER}", command) is not None
