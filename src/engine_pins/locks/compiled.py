"""A lock that a `uv pip compile` or `pip-compile` command makes."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from engine_pins.findings import redact
from engine_pins.locks.maker import LockMaker

if TYPE_CHECKING:
    from engine_pins.formats.entry import Entry
    from engine_pins.resolve.request import Request
    from engine_pins.resolve.resolver import Resolver
    from engine_pins.workspace.files import Files
    from engine_pins.workspace.model import LockSpec, Workspace
    from engine_pins.workspace.recipe import StripHook


class CompiledMaker(LockMaker):
    """Runs the command that the lock's header or a pre-commit hook gives."""

    strip_advice = "run `{command}` before compiling, and use {output} as the constraints"

    def make(self, spec: LockSpec, files: Files, resolver: Resolver, request: Request) -> bytes:
        from engine_pins.resolve.replay import like_the_old_lock

        return like_the_old_lock(self.text(spec, files, resolver, request), spec, files)

    def text(self, spec: LockSpec, files: Files, resolver: Resolver, request: Request) -> str:
        from engine_pins.resolve.replay_command import replay_command

        content = replay_command(spec, files, resolver.uv, request)
        old = files.text(spec.output).content if files.exists(spec.output) else ""
        # A URL keeps its key where the lock holds it already: hiding it would only break the lock.
        for url in re.findall(r"\w+://\S+\?\S+", old):
            content = content.replace(redact(url), url)
        return content

    def set_cutoff(
        self, specs: Sequence[LockSpec], workspace: Workspace, files: Files, timestamp: str
    ) -> None:
        from engine_pins.workspace.sources.cutoff import add_to_header, add_to_yaml

        in_hooks = [spec for spec in specs if spec.origin.path != spec.output]
        add_to_yaml(in_hooks, "args", files, timestamp)
        for spec in specs:
            if spec not in in_hooks:
                add_to_header(spec, files, timestamp)

    def must_suit_pip(self, spec: LockSpec) -> bool:
        return spec.command is not None and spec.command.tool == "pip-compile"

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
