"""raydepsets' pre-hooks: running the opaque ones, and doing the work of `pins strip` in place."""

import shlex
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path

from engine_pins.findings import InputError, Report, Unchecked, bad_input, redact
from engine_pins.formats.strip import read_winners, strip_constraints
from engine_pins.workspace.atomic import write_file
from engine_pins.workspace.files import Files
from engine_pins.workspace.model import LockSpec
from engine_pins.workspace.recipe import ScriptHook, StripHook


def prepare(specs: Sequence[LockSpec], files: Files, *, run: bool) -> Report:
    """Run each opaque hook once, in listed order, or list them all as unchecked."""
    hooks = _as_listed(specs)
    scripts = [hook for hook in hooks if isinstance(hook, ScriptHook)]
    if run and scripts:
        _run_all(hooks[: hooks.index(scripts[-1]) + 1], specs, files)
    if run:
        _require_made(specs, files)
    why = "only `compile` and `bump` run a pre-hook, so what it makes may be out of date"
    unchecked = [Unchecked(f"the pre-hook `{_shown(hook)}`", why) for hook in scripts if not run]
    unchecked += [
        Unchecked(files.name(path), "it is absent, so the lock's own pins stand in for it")
        for _, path in _absent(specs, files)
    ]
    return Report(unchecked=tuple(dict.fromkeys(unchecked)))


def stage_generated(specs: Sequence[LockSpec], files: Files) -> None:
    """Stage what the `pins strip` hooks would write, from the files as they are staged now."""
    for hook in _as_listed(specs):
        if isinstance(hook, StripHook) and files.exists(hook.constraints):
            files.stage(hook.output, _stripped(hook, files))


def _as_listed(specs: Sequence[LockSpec]) -> list[StripHook | ScriptHook]:
    listed = sorted(filter(_hooks, specs), key=lambda spec: (spec.origin.path, spec.origin.line))
    return list(dict.fromkeys(hook for spec in listed for hook in _hooks(spec)))


def _hooks(spec: LockSpec) -> tuple[StripHook | ScriptHook, ...]:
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


def _run_all(
    hooks: Sequence[StripHook | ScriptHook], specs: Sequence[LockSpec], files: Files
) -> None:
    inputs = {
        path
        for spec in specs
        for path in (*spec.requirements, *spec.constraints, *spec.overrides, *spec.bounds)
    }
    for hook in hooks:
        if isinstance(hook, ScriptHook):
            _run(hook)
        elif files.exists(hook.constraints):
            # A script that comes later may read this from the disk.
            write_file(hook.output, _stripped(hook, files))
            inputs.add(hook.output)
        for path in inputs - set(files.changed):
            files.forget(path)


def _run(hook: ScriptHook) -> None:
    place = hook.origin.path, hook.origin.line
    try:
        done = subprocess.run(
            hook.words, cwd=hook.folder, stdin=subprocess.DEVNULL, capture_output=True, check=False
        )
    except OSError as error:
        message = f"can't run the pre-hook `{_shown(hook)}`: {error.strerror}"
        raise InputError.at(*place, message) from error
    if done.returncode:
        said = (done.stderr or done.stdout).decode(errors="replace").strip().splitlines()[-5:]
        message = f"the pre-hook `{_shown(hook)}` failed with exit code {done.returncode}"
        raise InputError.at(*place, redact(": ".join([message, *said])))


def _require_made(specs: Sequence[LockSpec], files: Files) -> None:
    """A lock that is written can do without constraints that nothing here makes, but no more."""
    problems = []
    for spec, path in _absent(specs, files):
        has_script = any(isinstance(hook, ScriptHook) for hook in _hooks(spec))
        if has_script or path not in (*spec.constraints, *spec.bounds):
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
