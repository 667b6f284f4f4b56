"""A lock that a `uv pip compile` or `pip-compile` command makes."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import TYPE_CHECKING

from engine_pins.findings import redact
from engine_pins.formats.text import decode
from engine_pins.locks.maker import LockMaker

if TYPE_CHECKING:
    from engine_pins.formats.entry import Entry
    from engine_pins.resolve.request import Request
    from engine_pins.resolve.resolver import Resolver
    from engine_pins.workspace.files import Files
    from engine_pins.workspace.model import LockSpec
    from engine_pins.workspace.recipe import StripHook


class CompiledMaker(LockMaker):
    """Runs the command that the lock's header or a pre-commit hook gives."""

    strip_advice = "run `{command}` before compiling, and use {output} as the constraints"

    def make(self, spec: LockSpec, files: Files, resolver: Resolver, request: Request) -> bytes:
        from engine_pins.resolve.replay import replay
        from engine_pins.resolve.request import upgrades_for

        upgrades = upgrades_for(spec, files.seeded(spec.output), request)
        data = replay(spec, files, resolver.uv, upgrades, request.upgrade_all)
        return _with_committed_keys(data, spec, files)

    def must_suit_pip(self, spec: LockSpec) -> bool:
        command = spec.recipe.command if spec.recipe else None
        return command is not None and command.tool == "pip-compile"

    def can_stand_alone(self, spec: LockSpec, files: Files) -> bool:
        inputs = {*spec.requirements, *spec.constraints, *spec.overrides} - set(spec.generated)
        return not all(files.exists(path) for path in inputs)

    def unblock_hint(self, spec: LockSpec, limit: Entry, override: Entry, files: Files) -> str:
        """uv applies both, so `pins strip` must take the constraint out first."""
        from engine_pins.workspace.recipe import StripHook

        if limit.path == override.path:
            return super().unblock_hint(spec, limit, override, files)
        for hook in spec.recipe.strip_hooks if spec.recipe else ():
            if hook.constraints == limit.path:
                wider = replace(hook, overrides=(*hook.overrides, override.path))
                return f"change the pre-hook to `{_strip_command(wider, files)}`"
        # Named after both files, so that the hooks of two backends don't write to one place.
        output = files.root / "build" / f"{limit.path.stem}-without-{override.path.stem}.txt"
        command = _strip_command(StripHook(limit.path, (override.path,), (), output), files)
        return self.strip_advice.format(command=command, output=files.name(output))


def _with_committed_keys(data: bytes, spec: LockSpec, files: Files) -> bytes:
    """A URL keeps its key where the lock holds it already: hiding it would only break the lock."""
    if not files.exists(spec.output):
        return data
    text = decode(data, spec.output)
    content = text.content
    for url in re.findall(r"\w+://\S+\?\S+", files.text(spec.output).content):
        content = content.replace(redact(url), url)
    return text.encode(content)


def _strip_command(hook: StripHook, files: Files) -> str:
    import shlex

    words = ["pins", "strip", files.name(hook.constraints)]
    for path in hook.overrides:
        words += ["--overrides", files.name(path)]
    for path in hook.repins:
        words += ["--repins", files.name(path)]
    if hook.keep_index_options:
        words.append("--keep-index-options")
    return shlex.join([*words, "-o", files.name(hook.output)])
