"""`hash-mismatch`, `no-wheel` and `yanked`: an entry against the files of its release."""

from collections.abc import Iterator
from dataclasses import replace

from engine_pins.checks.deep.survey import Survey
from engine_pins.checks.model import CheckedLock, Gap, LockFinding, Result, listed, pin
from engine_pins.findings import Severity
from engine_pins.formats.entry import Entry
from engine_pins.index.releases import File, Release, admits_python


def check_published(survey: Survey) -> Iterator[Result]:
    checked = survey.checked
    if not (checked.spec.target.python and checked.spec.target.platform):
        yield Gap(checked.name, "wheels for a Python version or a platform that it doesn't name")
    foreign = _from_an_unnamed_index(survey)
    for entry, release in survey.releases.items():
        doubts = list(_hashes(entry, release)) if release else [_not_listed(entry)]
        if doubts and not foreign.isdisjoint((entry.name, *entry.via)):
            yield Gap(pin(entry), "it may be from an index that the lock doesn't name")
            continue
        yield from doubts
        if release is None:
            continue
        files = _pinned_files(entry, release)
        yield from _wheels(entry, release, files, checked)
        if all(file.yanked for file in files):
            message = f"{pin(entry)} in {{locks}} is yanked"
            message += f": {release.yanked_reason}" if release.yanked_reason else ""
            yield _at(entry, "yanked", "warning", message, f"run `pins compile -P {entry.name}`")


def _pinned_files(entry: Entry, release: Release) -> list[File]:
    """Those that an installer may take: under hashes, not a file that was uploaded later."""
    digests = _digests(entry)
    matching = [file for file in release.files if file.sha256 in digests or not file.sha256]
    return matching if digests and matching else list(release.files)


def _digests(entry: Entry) -> set[str]:
    return {value[7:].lower() for value in entry.hashes if value.startswith("sha256:")}


def _from_an_unnamed_index(survey: Survey) -> set[str]:
    """A build such as `+cpu` betrays another index, which may serve its dependencies too."""
    spec = survey.checked.spec
    if any(index.kind != "default" for index in spec.indexes):
        return set()
    unlisted = (entry for entry, release in survey.releases.items() if release is None)
    return {entry.name for entry in unlisted if "+" in entry.specifier}


def _not_listed(entry: Entry) -> LockFinding:
    message = f"{pin(entry)} in {{locks}} has no file on the index"
    hint = f"check the index settings, or run `pins compile -P {entry.name}`"
    return _at(entry, "no-wheel", "error", message, hint)


def _hashes(entry: Entry, release: Release) -> Iterator[Result]:
    if len(_digests(entry)) < len(set(entry.hashes)):
        yield Gap(pin(entry), "hashes other than sha256")
    published = {file.sha256 for file in release.files}
    if not (unknown := sorted(_digests(entry) - published)):
        return
    if not all(published):
        yield Gap(pin(entry), "hashes, since the index publishes none")
        return
    shown = listed(f"sha256:{digest[:12]}..." for digest in unknown)
    message = f"no file of {pin(entry)} on the index has the hash {shown}, given in {{locks}}"
    hint = "find out why the file changed; `pins compile --refresh-hashes` then accepts it"
    yield _at(entry, "hash-mismatch", "error", message, hint)


def _wheels(
    entry: Entry, release: Release, files: list[File], checked: CheckedLock
) -> Iterator[Result]:
    target = checked.spec.target
    usable = [file for file in files if admits_python(file.requires_python, target.python)]
    if any(wheel in usable for wheel in release.wheels_for(target)):
        return
    message = f"{pin(entry)} in {{locks}} has no wheel"
    if release.wheels_for(target):
        message += " among its hashes"
    elif any(file.is_wheel for file in release.files):
        message += f" for {replace(target, accelerator=None)}"
    if any(not file.is_wheel for file in usable):
        hint = "installing it needs a build; if that is fine, ignore this finding"
        yield _at(entry, "no-wheel", "warning", f"{message}, only an sdist", hint)
        return
    if usable:
        tags = ("-".join(file.filename.removesuffix(".whl").split("-")[-3:]) for file in usable)
        message += f", and no sdist: its wheels are for {listed(tags)}"
    else:
        message += f": it needs Python {files[0].requires_python}"
    yield _at(entry, "no-wheel", "error", message, "choose another version, or change the target")


def _at(entry: Entry, code: str, severity: Severity, message: str, hint: str) -> LockFinding:
    return LockFinding(entry.finding(code, severity, message, hint), entry.path)
