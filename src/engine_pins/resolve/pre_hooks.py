"""raydepsets' pre-hooks: running the scripts, and doing the work of `pins strip` in place."""

import shlex
import subprocess
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from engine_pins.findings import InputError, Report, Unchecked, bad_input, redact
from engine_pins.formats.strip import read_winners, strip_constraints
from engine_pins.workspace.atomic import write_file
from engine_pins.workspace.files import Files
from engine_pins.workspace.model import LockSpec
from engine_pins.workspace.recipe import Hook, ScriptHook, StripHook


def prepare(specs: Sequence[LockSpec], files: Files, *, run: bool, in_copy: bool = False) -> Report:
    """Run each script once, in listed order, or else list them all as unchecked.

    With `in_copy` they run in a scratch copy, and what they write is only staged.
    """
    hooks = _as_listed(specs)
    scripts = [hook for hook in hooks if isinstance(hook, ScriptHook)]
    unchecked = []
    if not run:
        why = "this command runs none, so what it makes may be out of date"
        unchecked = [Unchecked(f"the pre-hook `{_shown(hook)}`", why) for hook in scripts]
    elif scripts:
        up_to_last_script = hooks[: hooks.index(scripts[-1]) + 1]
        locks = [spec.output for spec in specs]
        (_run_in_copy if in_copy else _run_in_place)(up_to_last_script, locks, files)
    if run:
        _require_made(specs, files, writing=not in_copy)
    for _, path in _absent(specs, files):
        why = "it is absent, so the lock's own pins stand in for it"
        unchecked.append(Unchecked(files.name(path), why))
    return Report(unchecked=tuple(dict.fromkeys(unchecked)))


def stage_generated(specs: Sequence[LockSpec], files: Files) -> None:
    """Stage what the `pins strip` hooks would write, from the files as they are staged now."""
    for hook in _as_listed(specs):
        if isinstance(hook, StripHook) and files.exists(hook.constraints):
            files.stage(hook.output, _stripped(hook, files))


def _as_listed(specs: Sequence[LockSpec]) -> list[Hook]:
    listed = sorted(filter(_hooks, specs), key=lambda spec: (spec.origin.path, spec.origin.line))
    return list(dict.fromkeys(hook for spec in listed for hook in _hooks(spec)))


def _hooks(spec: LockSpec) -> tuple[Hook, ...]:
    return spec.recipe.pre_hooks if spec.recipe else ()


def _stripped(hook: StripHook, files: Files) -> bytes:
    read = files.requirements
    return strip_constraints(
        hook.constraints,
        read,
        *read_winners(hook.overrides, hook.repins, read),
        keep_index_options=hook.keep_index_options,
        destination=hook.output,
    ).data


def _run_in_place(hooks: Sequence[Hook], locks: Sequence[Path], files: Files) -> None:
    with _seeds_taken(locks, files, lambda path: path):
        for hook in hooks:
            if isinstance(hook, ScriptHook):
                _run(hook, hook.folder)
            elif files.exists(hook.constraints):
                # A script that comes later may read this from the disk.
                write_file(hook.output, _stripped(hook, files))
            files.forget_all_but(locks)


def _run_in_copy(hooks: Sequence[Hook], locks: Sequence[Path], files: Files) -> None:
    from engine_pins.resolve.scratch import scratch_folder
    from engine_pins.resolve.workspace_copy import WorkspaceCopy

    with scratch_folder() as base:
        copy = WorkspaceCopy(files.root, base)
        with _seeds_taken(locks, files, copy.path):
            for hook in hooks:
                if isinstance(hook, ScriptHook):
                    _run(hook, copy.path(hook.folder))
                elif files.exists(hook.constraints):
                    write_file(copy.path(hook.output), _stripped(hook, files))
                files.forget_all_but(locks)
                for path, data in copy.take_written().items():
                    if path not in locks:
                        files.stage(path, data)


@contextmanager
def _seeds_taken(
    locks: Sequence[Path], files: Files, place: Callable[[Path], Path]
) -> Iterator[None]:
    """Hooks often write a lock, for uv to start from. Keep that as its seed, and put it back.

    `place` gives the path at which the hooks see a file.
    """
    originals = {lock: _contents(place(lock)) for lock in locks}
    # A lock that is staged has had its merge conflicts settled, and the hooks should see it so.
    shown = {**originals, **{lock: data for lock, data in files.changed.items() if lock in locks}}
    try:
        for lock in locks:
            _put(place(lock), shown[lock])
        yield
        for lock in locks:
            if (seed := _contents(place(lock))) != shown[lock]:
                files.seeds[lock] = seed or b""
    finally:
        for lock in locks:
            _put(place(lock), originals[lock])


def _contents(path: Path) -> bytes | None:
    return path.read_bytes() if path.is_file() else None


def _put(path: Path, data: bytes | None) -> None:
    if data == _contents(path):
        return
    if data is None:
        path.unlink()
    else:
        write_file(path, data)


def _run(hook: ScriptHook, folder: Path) -> None:
    place = hook.origin.path, hook.origin.line
    try:
        done = subprocess.run(
            hook.words, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, check=False
        )
    except OSError as error:
        message = f"can't run the pre-hook `{_shown(hook)}`: {error.strerror}"
        raise InputError.at(*place, message) from error
    if done.returncode:
        said = (done.stderr or done.stdout).decode(errors="replace").strip().splitlines()[-5:]
        message = f"the pre-hook `{_shown(hook)}` failed with exit code {done.returncode}"
        raise InputError.at(*place, redact(": ".join([message, *said])))


def _require_made(specs: Sequence[LockSpec], files: Files, *, writing: bool) -> None:
    """A lock that is written can do without constraints that nothing here makes, but no more."""
    problems = []
    for spec, path in _absent(specs, files):
        has_script = any(isinstance(hook, ScriptHook) for hook in _hooks(spec))
        if has_script or (writing and path not in (*spec.constraints, *spec.bounds)):
            place = spec.mentions.get(path, spec.origin)
            hint = "the pre-hooks ran, and none made it" if has_script else "make it first"
            message = f"no such file: {files.name(path)}"
            problems.append(bad_input(place.path, place.line, message, hint))
    if problems:
        raise InputError(*problems)


def _absent(specs: Sequence[LockSpec], files: Files) -> Iterator[tuple[LockSpec, Path]]:
    for spec in specs:
        for path in spec.generated:
            if path not in spec.needs and not files.exists(path):
                yield spec, path


def _shown(hook: ScriptHook) -> str:
    return redact(shlex.join(hook.words))
