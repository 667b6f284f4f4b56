"""What a failed run of uv means. It exits 1 for nearly everything, so only its words tell."""

import re

from engine_pins.findings import CouldNotLook, InputError, PinsError, redact

_CACHE_MISS = (
    r"network (?:was|is) disabled|connectivity is disabled|not found in the cache"
    r"|needs to be downloaded from a registry"
)
_INDEX_FAULT = (
    r"Failed to fetch|Failed to download(?! and build)|Request failed|error sending request"
    r"|could not be queried|\b40[13] (?:Unauthorized|Forbidden)|HTTP status|Git operation failed"
    r"|error decoding response body|Received some unexpected|timed out|network timeout"
    r"|Failed to (?:unzip|extract)|Unsupported `Content-Type`|Missing `Content-Type`"
)
_BUILD_RAN = r"(?i)build backend (?:failed|returned an error)"
_FAILED_BUILD = r"Failed to (?:download and )?build `([\w.-]+)=="
_FAILED_PROJECT = r"Failed to (?:(?:download and )?build|generate package metadata)"
_TWO_SOURCES = r"conflicting (indexes|URLs) for package `([^`]+)`"
_URL = r"[a-z+]+://[^\s`)]*[^\s`).,;:]"
_MAX_QUOTED = 900
_MAX_BRIEF = 600


class NoSolution(PinsError):
    """No set of releases meets the requirements."""

    def __init__(self, explanation: str) -> None:
        super().__init__(explanation)
        self.explanation = explanation

    @property
    def quoted(self) -> str:
        """For a message. A long explanation keeps its start and its conclusion."""
        text, half = self.explanation, _MAX_QUOTED // 2
        if len(text) > _MAX_QUOTED:
            text = f"{text[:half]} ... {text[-half:]}"
        return f"uv says:\n{text}"


class BuildFailed(NoSolution):
    """A release tells its requirements only when built, and the build failed."""

    def __init__(self, explanation: str, package: str) -> None:
        super().__init__(explanation)
        self.package = package


class TwoSources(NoSolution):
    """One package is asked for from several indexes, or from several URLs."""

    def __init__(self, explanation: str, package: str, urls: list[str]) -> None:
        super().__init__(explanation)
        self.package, self.urls = package, urls


class Unreachable(CouldNotLook):
    """uv could not read something over the network. `url` is the first that it names."""

    def __init__(self, url: str | None, account: str, cause: str) -> None:
        super().__init__("the resolve", f"uv could not read the index: {account}")
        self.url, self.cause = url, cause


class SeveralDefaults(InputError):
    """The inputs have more than one `--index-url` line."""


class OtherUvRequired(InputError):
    """The project's `required-version` rules this uv out."""


def failure_of(stderr: str, code: int) -> PinsError:
    lines = _error_lines(stderr)
    text = "\n".join(lines)
    brief = "; ".join(dict.fromkeys(lines))[:_MAX_BRIEF] or f"uv ended with code {code}"
    explanation = "\n".join(line for line in lines if "No solution found" not in line)
    urls = re.findall(_URL, text)
    if re.search(_CACHE_MISS, text):
        return CouldNotLook("the resolve", f"uv's cache lacks what it needs offline: {brief}")
    if wheel := re.search(r"Failed to unzip wheel: (\S+)", text):
        return CouldNotLook(wheel[1], "the index serves no wheel there, but perhaps a sign-in page")
    if re.search(_INDEX_FAULT, text) and not re.search(_BUILD_RAN, text):
        remote = [url for url in urls if not url.startswith("file:")]
        return Unreachable(next(iter(remote), None), brief, lines[-1].removeprefix("hint: "))
    if sources := re.search(_TWO_SOURCES, text):
        return TwoSources(explanation, sources[2], list(dict.fromkeys(urls)))
    if release := re.search(_FAILED_BUILD, text):
        return BuildFailed(explanation, release[1])
    if "No solution found" in text and not re.search(_FAILED_PROJECT, text):
        return NoSolution(explanation)
    if code < 0:
        return CouldNotLook("the resolve", f"uv was ended by signal {-code}")
    if re.search("Multiple (?:`--index-url` values|index URLs)", text):
        return SeveralDefaults.at(None, None, f"uv refused its input: {brief}")
    if "Required uv version" in text:
        hint = "install a uv of that version, on PATH or named in PINS_UV"
        return OtherUvRequired.at(None, None, brief.partition(". Update")[0], hint)
    verb = "can't build a project" if re.search(_FAILED_PROJECT, text) else "refused its input"
    return InputError.at(None, None, f"uv {verb}: {brief.partition('; Usage:')[0]}")


def _error_lines(stderr: str) -> list[str]:
    """The last error, without the warnings before it and the marks that draw its tree."""
    start = re.search(r"(?m)^(?:error:|\s*\N{MULTIPLICATION SIGN})", stderr)
    text = redact(stderr[start.start() :] if start else stderr)
    text = re.sub(r"(?m)^\W*(?:error|cause|Caused by): |^[ \u00d7\u2500-\u25ff]+", "", text)
    return [line.strip() for line in text.splitlines() if line.strip()]
