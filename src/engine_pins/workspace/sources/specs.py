"""From drafts to specs: the part that each file and flag of a compile command plays."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from engine_pins.findings import InputError
from engine_pins.formats.compile_command import RESOLUTION_OPTIONS, CompileCommand, Flag, spell
from engine_pins.formats.entry import normalise
from engine_pins.formats.includes import flatten
from engine_pins.formats.locks import lock_format
from engine_pins.formats.pip_compile_layout import unsafe_packages
from engine_pins.formats.pyproject import table_at
from engine_pins.formats.requirements import RequirementsFile
from engine_pins.formats.target import Target
from engine_pins.formats.text import Text
from engine_pins.workspace.files import Files
from engine_pins.workspace.model import IndexSpec, LockSpec, StripRule
from engine_pins.workspace.project_inputs import PROJECT_FILES, requested_groups
from engine_pins.workspace.recipe import Recipe, StripHook
from engine_pins.workspace.sources.draft import Draft, path_of
from engine_pins.workspace.sources.generated import GeneratedFiles
from engine_pins.workspace.sources.uv_settings import (
    read_settings,
    setting_flags,
    settings_file,
    uv_cutoff,
)

_Item = TypeVar("_Item")


def specs_of(drafts: Sequence[Draft], files: Files) -> list[LockSpec]:
    builder = _Builder(drafts, files)
    return [builder.spec(draft) for draft in drafts]


class _Builder:
    """Knows all the drafts, so that it can tell which files of a command are other locks."""

    def __init__(self, drafts: Sequence[Draft], files: Files) -> None:
        self.files = files
        self.generated = GeneratedFiles(files)
        self.drafts = {draft.output: draft for draft in drafts}
        # A depset may read what the pre-hook of an unrelated one writes.
        self.strips = {hook.output: hook for item in drafts for hook in item.recipe.strip_hooks}
        self.stems = Counter(draft.output.stem for draft in drafts)

    def spec(self, draft: Draft) -> LockSpec:
        if not (relax := draft.recipe.relax):
            return self._compiled(draft, self._with_settings(draft.recipe))
        source = self.spec(self.drafts[relax.source])
        return replace(
            source,
            depset=draft.depset or "",
            backend=draft.backend or source.backend,
            output=draft.output,
            origin=draft.origin,
            constraints=(),
            repins=(),
            bounds=(),
            strips=(),
            parents=(),
            subset_of=source.output,
            omit=_unique((*source.omit, *relax.packages)),
            recipe=draft.recipe,
            mentions={**source.mentions, **draft.mentions},
        )

    def _compiled(self, draft: Draft, recipe: Recipe) -> LockSpec:
        command = self._effective_command(recipe)
        if draft.source == "compiled" and not command.python:
            command, recipe = _with_python_of_name(draft.output, command, recipe)
        requirements = _requirements(command, recipe.folder)
        overrides = _paths(command.values("--overrides"), recipe.folder)

        # What `-c` names is another lock, a file of bounds, or plain constraints.
        named = _paths(command.values("--constraints"), recipe.folder)
        behind_hooks, hooks = self._through_strips(named, recipe)
        locks, bounds, constraints = [], [], []
        for path in behind_hooks:
            if path in self.drafts and path != draft.output:
                locks.append(path)
            elif "bounds" in path.name.lower() and path in named:
                bounds.append(path)
            else:
                constraints.append(path)
        # The lock of a relax stands in for requirements: its pins are meant to be departed from.
        reached = self._locks_among(requirements, draft)
        locks += [path for path in reached if not self.drafts[path].recipe.relax]
        subset_of = draft.subset_of or self._superset(draft, requirements, locks)

        generated = self._generated([*constraints, *bounds], recipe, is_constraints=True)
        generated += self._generated([*requirements, *overrides], recipe, is_constraints=False)
        mentions = dict(draft.mentions)
        for hook in hooks:
            mentions.update(dict.fromkeys(hook.inputs, hook.origin or draft.origin))
        written = command.value("--exclude-newer")
        cutoff = written and uv_cutoff(written)
        return LockSpec(
            depset=draft.depset or self._name(draft.output),
            backend=draft.backend or _backend_name(command.target),
            output=draft.output,
            origin=draft.origin,
            target=command.target,
            source=draft.source,
            requirements=requirements,
            inline=draft.inline,
            constraints=(*constraints, *self._settings_with("constraint-dependencies", recipe)),
            repins=_unique(path for hook in hooks for path in hook.repins),
            bounds=tuple(bounds),
            overrides=(*overrides, *self._settings_with("override-dependencies", recipe)),
            strips=_strip_rules(hooks),
            parents=_unique(path for path in locks if path != subset_of),
            subset_of=subset_of,
            after=_unique(path for path in (*draft.after, *reached) if path not in locks),
            indexes=_unique(_indexes(command, recipe.folder)),
            omit=_omitted(command),
            exclude_newer=cutoff,
            hashes=command.switch("--generate-hashes") or lock_format(draft.output) == "pylock",
            uv_args=_resolution_arguments(command, recipe.folder, None if cutoff else written),
            generated=_unique(generated),
            recipe=replace(recipe, cutoff=written, pre_hooks=_unique((*recipe.pre_hooks, *hooks))),
            mentions=mentions,
        )

    def _generated(
        self, paths: Sequence[Path], recipe: Recipe, *, is_constraints: bool
    ) -> list[Path]:
        is_made = partial(self.generated.includes, recipe=recipe, is_constraints=is_constraints)
        return [path for path in paths if path in self.drafts or is_made(path)]

    def _with_settings(self, recipe: Recipe) -> Recipe:
        if recipe.command and (recipe.command.tool != "uv" or recipe.command.switch("--no-config")):
            return recipe
        return replace(recipe, settings=settings_file(recipe.folder, self.files))

    def _effective_command(self, recipe: Recipe) -> CompileCommand:
        """With the repository's settings, which uv applies under the command's own flags."""
        command = recipe.command or CompileCommand()
        if not recipe.settings:
            return command
        settings = read_settings(recipe.settings, self.files)
        flags = setting_flags({**settings, **table_at(settings, "pip")})
        return replace(command, flags=(*flags, *command.flags))

    def _settings_with(self, key: str, recipe: Recipe) -> list[Path]:
        """The project's file, if its `[tool.uv]` has this key."""
        path = recipe.settings
        if path and path.name == "pyproject.toml" and read_settings(path, self.files).get(key):
            return [path]
        return []

    def _through_strips(
        self, paths: Iterable[Path], recipe: Recipe
    ) -> tuple[list[Path], list[StripHook]]:
        """The real constraints behind these files, and the hooks between, innermost first."""
        writers = {**self.strips, **{hook.output: hook for hook in recipe.strip_hooks}}
        real, hooks = [], []
        for path in paths:
            chain: list[StripHook] = []
            while path in writers and writers[path] not in chain:
                chain.insert(0, writers[path])
                path = chain[0].constraints
            real.append(path)
            hooks += chain
        return list(_unique(real)), hooks

    def _locks_among(self, requirements: Sequence[Path], draft: Draft) -> list[Path]:
        """The workspace's locks that these files are, or that their `-c` and `-r` lines name."""
        found: list[Path] = []

        def read(path: Path) -> RequirementsFile:
            if path in self.drafts:
                found.append(path)
            if path in self.drafts or path.name in PROJECT_FILES or not self.files.exists(path):
                return RequirementsFile(path, Text(""), (), (), ())
            return self.files.requirements(path)

        for path in requirements:
            try:
                flatten(path, read)
            except InputError:
                continue  # Reading the inputs reports it. Listing the locks needn't.
        return [path for path in _unique(found) if path != draft.output]

    def _superset(self, draft: Draft, wanted: Sequence[Path], locks: list[Path]) -> Path | None:
        """The lock that this one is held to and adds no requirements to."""
        if draft.inline or any(path.name in PROJECT_FILES for path in wanted):
            return None
        for path in locks:
            other = self.drafts[path].recipe
            if other.command and set(wanted) <= set(_requirements(other.command, other.folder)):
                return path
        return None

    def _name(self, output: Path) -> str:
        is_unique = self.stems[output.stem] == 1
        return output.stem if is_unique else self.files.name(output.with_suffix(""))


def _unique(items: Iterable[_Item]) -> tuple[_Item, ...]:
    return tuple(dict.fromkeys(items))


def _paths(words: Iterable[str], folder: Path) -> tuple[Path, ...]:
    return _unique(path_of(word, folder) for word in words)


def _requirements(command: CompileCommand, folder: Path) -> tuple[Path, ...]:
    return _unique((*_paths(command.sources, folder), *requested_groups(command, folder)))


def _strip_rules(hooks: Sequence[StripHook]) -> tuple[StripRule, ...]:
    """A hook that reads another's output strips from that one's constraints."""
    origin: dict[Path, Path] = {}
    by: dict[Path, list[Path]] = {}
    for hook in hooks:
        real = origin[hook.output] = origin.get(hook.constraints, hook.constraints)
        by.setdefault(real, []).extend((*hook.overrides, *hook.repins))
    return tuple(StripRule(path, _unique(winners)) for path, winners in by.items())


def _with_python_of_name(
    output: Path, command: CompileCommand, recipe: Recipe
) -> tuple[CompileCommand, Recipe]:
    """Such a lock was made for whichever Python ran uv. Its name is the one record of that."""
    named = re.search(r"(?i)(?<![a-z])(?:py|python|cp)-?3[._]?(\d{1,2})(?!\d)", output.name)
    if not named or not recipe.command or command.switch("--universal"):
        return command, recipe
    flag = ("--python", f"python3.{named[1]}")
    own = replace(recipe.command, flags=(*recipe.command.flags, flag))
    return replace(command, flags=(*command.flags, flag)), replace(recipe, command=own)


def _backend_name(target: Target) -> str:
    """As `py312-aarch64-cu130`. Linux and x86 go without saying."""
    python = target.python and "py" + "".join(target.python.split(".")[:2])
    parts = (python, target.system, target.machine, target.accelerator)
    telling = [part for part in parts if part and part not in ("linux", "x86_64", "AMD64")]
    return "-".join(telling) or "default"


def _indexes(command: CompileCommand, folder: Path) -> Iterator[IndexSpec]:
    def url(word: str) -> str:
        word = re.sub(r"^[\w.-]+=", "", word)  # `--index NAME=URL`
        return word if "://" in word else path_of(word, folder).as_uri()

    for word in (*command.values("--index"), *command.values("--extra-index-url")):
        yield IndexSpec(url(word))
    if default := command.value("--default-index") or command.value("--index-url"):
        yield IndexSpec(url(default), kind="default")
    for word in command.values("--find-links"):
        yield IndexSpec(url(word), kind="find-links")


def _omitted(command: CompileCommand) -> tuple[str, ...]:
    if command.tool == "pip-compile":
        return () if command.switch("--allow-unsafe") else unsafe_packages(command)
    return _unique(map(normalise, command.values("--no-emit-package")))


def _resolution_arguments(
    command: CompileCommand, folder: Path, duration: str | None
) -> tuple[str, ...]:
    # uv refuses an option twice, unless it names packages. The last one wins.
    last: dict[object, Flag] = {}
    for name, value in command.flags:
        if name in RESOLUTION_OPTIONS:
            may_repeat = name.endswith(("-package", "-binary"))
            last[name, may_repeat and value] = (name, value)
    flags = list(last.values())
    for name in ("--excludes", "--build-constraints"):
        flags += [(name, str(path_of(word, folder))) for word in command.values(name)]
    if duration:
        flags.append(("--exclude-newer", duration))
    return tuple(spell(flags))
