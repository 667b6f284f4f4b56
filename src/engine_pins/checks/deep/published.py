"""`hash-mismatch`, `no-wheel` and `yanked`: an entry against the files of its release."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from engine_pins.checks.deep.lookup import Published, ask_each
from engine_pins.checks.merge import merged
from engine_pins.checks.model import CheckedLock, Gap, Result, Scope, pin
from engine_pins.findings import Report, listed
from engine_pins.formats.entry import Entry
from engine_pins.index.client import Index
from engine_pins.index.releases import File, Release, admits_python
from engine_pins.progress import Progress
from engine_pins.workspace.files import Files


def check_published(published: Published, progress: Progress) -> Iterator[Result]:
    checked = published.checked
    if not (checked.spec.target.python and checked.spec.target.platform):
        yield Gap(checked.name, "wheels for a Python version or a platform that it doesn't name")
    releases = {entry: release for entry, release in published.releases.items() if release}

    def unknown_hashes(entry: Entry) -> list[str]:
        return _unknown_hashes(entry, releases[entry], published)

    unknown, gaps = ask_each(releases, unknown_hashes, f"Hashes for {checked.name}", progress)
    yield from gaps
    foreign = _from_an_unnamed_index(published)
    for entry, release in published.releases.items():
        if entry.is_dropped:
            continue
        is_doubtful = release is None or unknown.get(entry)
        if is_doubtful and not foreign.isdisjoint((entry.name, *entry.via)):
            yield Gap(pin(entry), "it may be from an index that the lock doesn't name")
        elif release is None:
            message = f"{pin(entry)} in {{locks}} has no file on the index"
            hint = f"check the index settings, or run `pins compile -P {entry.name}`"
            yield checked.error(entry, "no-wheel", message, hint)
        else:
            yield from _hashes(entry, unknown.get(entry, []), checked)
            yield from _wheels(entry, release, checked)
            yield from _yanked(entry, release, checked)


def wrong_hashes(scope: Scope, compiled: Files, index: Index, progress: Progress) -> Report:
    """For `compile --check`. The index is asked only about hashes that uv has not just seen."""
    return merged(_check_unseen_hashes(scope, compiled, index, progress), scope)


def _check_unseen_hashes(
    scope: Scope, compiled: Files, index: Index, progress: Progress
) -> Iterator[Result]:
    for checked in scope.locks:
        new = compiled.lock(checked.lock.path)
        if new is None or checked.lock.was_edited:
            continue  # It is stale, and a compile takes its hashes afresh.
        # `uv lock` keeps the hashes of a lock that meets its inputs, without looking.
        seen = set() if new.format == "uv" else set().union(*map(_digests, new.entries))
        pins = [it for it in checked.entries if it.version and not it.url and _digests(it) - seen]
        if not pins:
            continue
        unknown = partial(_unlisted_hashes, index=index.for_lock(checked.spec, scope.files))
        answers, gaps = ask_each(pins, unknown, f"Hashes for {checked.name}", progress)
        yield from (gap._replace(could_not_look=False) for gap in gaps)
        for entry, digests in answers.items():
            if digests:
                yield from _hashes(entry, digests, checked)


def _unlisted_hashes(entry: Entry, index: Index) -> list[str]:
    """A page of any age that lists them all spares a request."""
    for look in (index.known_release, index.release):
        release = look(entry.name, entry.version or "")
        published = {file.sha256 for file in release.files} if release else {None}
        if None in published or _digests(entry) <= published:
            return []
    return sorted(_digests(entry) - published)


def _digests(entry: Entry) -> set[str]:
    return {value[7:].lower() for value in entry.hashes if value.startswith("sha256:")}


def _unknown_hashes(entry: Entry, release: Release, published: Published) -> list[str]:
    """Where the index lists no hash, files are fetched until each of the lock's is found."""
    unknown = _digests(entry) - {file.sha256 for file in release.files}
    likeliest_first = [*release.wheels_for(published.checked.spec.target), *release.files]
    for file in dict.fromkeys(likeliest_first):
        if unknown and not file.sha256:
            unknown.discard(published.index.sha256(file))
    return sorted(unknown)


def _from_an_unnamed_index(published: Published) -> set[str]:
    """A build such as `+cpu` betrays another index, which may serve its dependencies too."""
    view = published.index.view
    if not view.torch_backend and any(index.role != "default" for index in view.all_indexes):
        return set()
    unlisted = [entry for entry, release in published.releases.items() if release is None]
    return {entry.name for entry in unlisted if "+" in entry.specifier}


def _hashes(entry: Entry, unknown: list[str], checked: CheckedLock) -> Iterator[Result]:
    if len(_digests(entry)) < len(set(entry.hashes)):
        yield Gap(pin(entry), "hashes other than sha256")
    if unknown:
        shown = listed(f"sha256:{digest[:12]}..." for digest in unknown)
        message = f"no file of {pin(entry)} on the index has the hash {shown}, given in {{locks}}"
        hint = "find out why the file changed; `pins compile --refresh-hashes` then accepts it"
        yield checked.error(entry, "hash-mismatch", message, hint)


def _pinned_files(entry: Entry, release: Release) -> list[File]:
    """Those that an installer may take: under hashes, not a file that was uploaded later."""
    digests = _digests(entry)
    matching = [file for file in release.files if file.sha256 in digests or not file.sha256]
    return matching if digests and matching else list(release.files)


def _wheels(entry: Entry, release: Release, checked: CheckedLock) -> Iterator[Result]:
    target, files = checked.spec.target, _pinned_files(entry, release)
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
        yield checked.warning(entry, "no-wheel", f"{message}, only an sdist", hint)
        return
    if usable:
        tags = ("-".join(file.filename.removesuffix(".whl").split("-")[-3:]) for file in usable)
        message += f", and no sdist: its wheels are for {listed(tags)}"
    else:
        message += f": it needs Python {files[0].requires_python}"
    yield checked.error(entry, "no-wheel", message, "choose another version, or change the target")


def _yanked(entry: Entry, release: Release, checked: CheckedLock) -> Iterator[Result]:
    if all(file.yanked for file in _pinned_files(entry, release)):
        message = f"{pin(entry)} in {{locks}} is yanked"
        if release.yanked_reason:
            message += f": {release.yanked_reason}"
        yield checked.warning(entry, "yanked", message, f"run `pins compile -P {entry.name}`")
