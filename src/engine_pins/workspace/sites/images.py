"""Container images that hold the package."""

import re
from collections.abc import Iterator

from engine_pins.workspace.sites.site import VERSION, Site, Source, words

# Words after the package's name that mean a build of it, and words that mean another product.
BUILD_WORDS = frozenset(
    {"openai", "cpu", "gpu", "cuda", "rocm", "ascend", "npu", "tpu", "xpu", "hpu", "gaudi"}
    | {"neuron", "openvino", "runtime", "server", "release", "repo", "dev", "fork", "nightly"}
)
_PRODUCT_WORDS = frozenset(
    {"router", "omni", "stack", "operator", "exporter", "proxy", "gateway", "chart", "sidecar"}
    | {"ui", "kernels", "plugin", "client", "controller", "sim", "flash"}
)
_EXPANSION = r"\$?\{\{[^}\n]*\}\}|\$\{[^}\n]*\}|\$\(\w+\)|\$\w+"
_IMAGE = (
    rf"(?<![\w./$}}-])(?:docker:/*+)?+((?:[\w./-]|{_EXPANSION}|:\d+(?=/))++)"
    rf"(?::(?!-)((?:[\w.+-]|{_EXPANSION})++)|(?=@sha256:))(@sha256:)?"
)


def image_sites(source: Source) -> Iterator[Site]:
    repositories = _repository_variables(source)
    lines = "|".join([source.name, *repositories]) if repositories else ""
    for image in source.search(_IMAGE, lines):
        variable = re.fullmatch(r"\$[{( ]*(?:env\.)?(\w+)[ })]*", image[1])
        repository = repositories.get(variable[1], image[1]) if variable else image[1]
        span = image.span(2 if image[2] else 3)
        yield from tag_sites(source, repository, span, has_digest=bool(image[3]))


def _repository_variables(source: Source) -> dict[str, str]:
    """`BASE=vllm/vllm-openai`, for a later `$BASE:v0.27.1`."""
    if "$" not in source.code:
        return {}
    setting = (
        r"""\b(\w++)[ \t]*(?:[:?]?=|: )[ \t]*["']?(?:\$\{\w+:-)?"""
        rf"""(\w[\w./-]*/{source.name}[\w-]*+)(?![^\s"'}}])"""
    )
    return {found[1]: found[2] for found in source.search(setting, f"/{source.name}")}


def tag_sites(
    source: Source, repository: str, span: tuple[int, int], *, has_digest: bool = False
) -> Iterator[Site]:
    """The site, if any, of the tag at `span`."""
    tag = source.code[slice(*span)]
    repository = repository.removeprefix("-")  # From `${IMAGE:-...}`.
    shown = repository + ("" if tag.startswith("@") else ":") + tag
    _, after = source.around_name(repository.rpartition("/")[2]) or (None, None)
    if is_other_product(after or []):
        return
    official = re.search(rf"(?:^|/|\{{\w+:-){source.name}\}}?/{source.name}(-[\w-]+)?$", repository)
    if official:
        is_main = official[1] in (None, "-openai")
        yield from _official_sites(source, shown, span, is_main=is_main, has_digest=has_digest)
        return
    doubt = "someone else builds this image, and tags it in their own way"
    is_build = after is not None and BUILD_WORDS.issuperset(map(_without_digits, after))
    literal = re.sub(r"\$\{?\w+", "", tag)
    if re.search(rf"{source.name}[-_]?v?\d", tag) or (
        is_build and re.search(r"\d[.-]\d", literal) and (after or "/" in repository)
    ):
        yield source.site("foreign", shown, span, tag, doubt)
    elif source.mentions(shown):
        is_derived = "$" in tag and source.mentions(tag) and "/" in repository
        yield source.site("derived" if is_derived else "hint", shown, span, tag, doubt)


def is_other_product(words_after_name: list[str]) -> bool:
    return not _PRODUCT_WORDS.isdisjoint(words_after_name)


def names_other_product(source: Source, text: str) -> bool:
    """True if `text` holds a name such as `vllm-router`."""
    tails = re.findall(rf"{source.name}([\w-]*)", text)
    return any(is_other_product(words(tail)) for tail in tails)


def _official_sites(
    source: Source, shown: str, span: tuple[int, int], *, is_main: bool, has_digest: bool
) -> Iterator[Site]:
    code = source.code
    tag = re.compile(rf"v?(\$\{{\w+:?-)?v?({VERSION})(?(1)\}})(.*)").fullmatch(code, *span)
    variable = re.compile(rf"v?(?:{_EXPANSION})(.*)").fullmatch(code, *span)
    if variable and not tag:
        # Helm's `{{ .Values.tag | default "v0.27.1" }}`.
        tag = re.compile(rf"""()default[ (]+["']v?({VERSION})["'][^}}]*\}}\}}(.*)""").search(
            code, *span
        )
    suffix = tag[3] if tag else variable[1] if variable else ""
    doubt = None
    if has_digest:
        doubt = "its digest decides what is pulled"
    elif suffix or not is_main:
        doubt = "not every release has this variant of the image"
    if tag:
        yield source.site("version", shown, tag.span(2), tag[2], doubt)
    elif has_digest:
        yield source.site("foreign", shown, span, doubt=doubt)
    elif variable:
        yield source.site("derived", shown, span, variable[0], doubt)
    else:
        yield source.site("hint", shown, span, code[slice(*span)], "this is not a release's tag")


def _without_digits(word: str) -> str:
    return word.rstrip("0123456789")
