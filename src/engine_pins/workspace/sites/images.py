"""Container images that hold the package."""

import re
from collections.abc import Iterator

from engine_pins.engines import known_engines
from engine_pins.workspace.sites.names import BUILD_WORDS, is_other_product
from engine_pins.workspace.sites.site import Site, Span
from engine_pins.workspace.sites.site_file import SiteFile
from engine_pins.workspace.sites.versions import VERSION

_EXPANSION = r"(?:\$?\{\{[^}\n]*\}\}|\$\{[^}\n]*\}|\$\(\w+\)|\$\w+)"
_IMAGE = rf"""(?x)
    (?<![\w./$}}-]) (?:docker:/*+)?+
    (?P<repository> (?: [\w./-] | {_EXPANSION} | :\d+(?=/) )++ )
    (?: :(?!-) (?P<tag> (?: [\w.+-] | {_EXPANSION} )++ ) | (?=@sha256:) )
    (?P<digest> @sha256: )?
"""
_LONE_VARIABLE = r"\$[{( ]*(?:env\.)?(\w+)[ })]*"

# `v0.27.1` or `${TAG:-v0.27.1}`; Helm's `{{ .Values.tag | default "v0.27.1" }}`; `${TAG}`.
_TAG_FORMS = (
    rf"v?(\$\{{\w+:?-)?v?(?P<version>{VERSION})(?(1)\}})(?P<variant>.*)",
    rf"""v?\$?\{{\{{.*?default[ (]+["']v?(?P<version>{VERSION})["'][^}}]*\}}\}}(?P<variant>.*)""",
    rf"v?{_EXPANSION}(?P<variant>.*)",
)
_SOMEONE_ELSES = "someone else builds this image, and tags it in their own way"
_HAS_DIGEST = "its digest decides what is pulled"
_IS_VARIANT = "not every release has this variant of the image"


def image_sites(file: SiteFile) -> Iterator[Site]:
    repositories = _repository_variables(file)
    lines = "|".join([file.name, *repositories]) if repositories else ""
    for image in file.search(_IMAGE, lines):
        repository = image["repository"]
        if variable := re.fullmatch(_LONE_VARIABLE, repository):
            repository = repositories.get(variable[1], repository)
        span = image.span("tag" if image["tag"] else "digest")
        yield from tag_sites(file, repository, span, has_digest=bool(image["digest"]))


def tag_sites(
    file: SiteFile, repository: str, span: Span, *, has_digest: bool = False
) -> Iterator[Site]:
    """The site, if any, of the tag at `span`."""
    repository = repository.removeprefix("-")  # From `${IMAGE:-...}`.
    tag = file.at(span)
    shown = repository + tag if tag.startswith("@") else f"{repository}:{tag}"
    around = file.words_around_name(repository.rpartition("/")[2])
    if around and is_other_product(around[1]):
        return
    if official := _match_official(repository, file.package):
        why_manual = _HAS_DIGEST if has_digest else official["variant"] and _IS_VARIANT
        yield _official_site(file, shown, span, why_manual)
    elif _is_vendors_build(file, repository, tag):
        yield file.site("foreign", shown, span, tag, _SOMEONE_ELSES)
    elif "$" in tag and file.is_named_in(tag) and "/" in repository:
        yield file.site("derived", shown, span, tag, _SOMEONE_ELSES)
    elif file.is_named_in(shown):
        yield file.site("mention", shown, span, tag, _SOMEONE_ELSES)


def _repository_variables(file: SiteFile) -> dict[str, str]:
    """`BASE=vllm/vllm-openai`, for a later `$BASE:v0.27.1`."""
    if "$" not in file.code:
        return {}
    setting = (
        r"""\b(\w++)[ \t]*(?:[:?]?=|: )[ \t]*["']?(?:\$\{\w+:-)?"""
        rf"""(\w[\w./-]*/{file.name}[\w-]*+)(?![^\s"'}}])"""
    )
    return {found[1]: found[2] for found in file.search(setting, f"/{file.name}")}


def _match_official(repository: str, package: str) -> re.Match[str] | None:
    """In any registry. An unknown engine may name its image as a known one does."""
    engines = known_engines()
    models = [engines[package]] if package in engines else engines.values()
    images = [engine.image.replace(engine.name, package) for engine in models]
    choices = "|".join(map(re.escape, [*images, f"{package}/{package}"]))
    with_defaults = re.sub(r"\$\{\w+:-([^}]*)\}", r"\1", repository)
    return re.search(rf"(?i)(?:^|/|:-)(?:{choices})(?P<variant>-[\w-]+)?$", with_defaults)


def _official_site(file: SiteFile, shown: str, span: Span, why_manual: str | None) -> Site:
    forms = (re.compile(form).fullmatch(file.code, *span) for form in _TAG_FORMS)
    tag = next(filter(None, forms), None)
    if tag and tag["variant"]:
        why_manual = why_manual or _IS_VARIANT
    if tag and "version" in tag.groupdict():
        return file.site("version", shown, tag.span("version"), tag["version"], why_manual)
    if why_manual == _HAS_DIGEST:
        return file.site("foreign", shown, span, why_manual=why_manual)
    if tag:
        return file.site("derived", shown, span, tag[0], why_manual)
    return file.site("mention", shown, span, file.at(span), "this is not a release's tag")


def _is_vendors_build(file: SiteFile, repository: str, tag: str) -> bool:
    """`acme/trainer:vllm027`, or `rocm/vllm-dev:7.0-nightly`."""
    if re.search(rf"{file.name}[-_]?v?\d", tag):
        return True
    around = file.words_around_name(repository.rpartition("/")[2])
    if around is None:
        return False
    after = [word.rstrip("0123456789") for word in around[1]]
    is_image = bool(after) or "/" in repository
    has_number = re.search(r"\d[.-]\d", re.sub(r"\$\{?\w+", "", tag)) is not None
    return is_image and has_number and BUILD_WORDS.issuperset(after)
