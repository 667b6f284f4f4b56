"""Every input that a uv.lock records, against the files and settings of today."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from engine_pins.findings import Finding, InputError, Report, Unchecked
from engine_pins.formats.compile_command import CompileCommand
from engine_pins.formats.locks import Lock
from engine_pins.formats.pyproject import Pyproject, parse_pyproject, table_at
from engine_pins.formats.uv_record import folder_mode, parse_uv_record
from engine_pins.index.tools import UvLock
from engine_pins.locks.uv_lock.comparison import Comparison
from engine_pins.locks.uv_lock.damage import find_damage
from engine_pins.locks.uv_lock.indexes import compare_indexes
from engine_pins.locks.uv_lock.manifest import compare_manifest
from engine_pins.locks.uv_lock.options import (
    Difference,
    changed_options,
    changed_scope,
    python_ends,
)
from engine_pins.locks.uv_lock.packages import (
    compare_group_settings,
    compare_groups,
    compare_package,
)
from engine_pins.locks.uv_lock.projects import Project, load_project, member_modes
from engine_pins.workspace.files import Files
from engine_pins.workspace.model import LockSpec

_Result = Finding | Unchecked
_TOOL_UV = ("tool", "uv")


def uv_lock_staleness(spec: LockSpec, lock: Lock, files: Files) -> Report:
    try:
        return _compare(spec, lock, files)
    except (TypeError, ValueError) as error:
        message = f"a source, index or marker here or in uv.lock is malformed: {error}"
        project = lock.path.with_name("pyproject.toml")
        raise InputError.at(project, None, message, "`uv lock` names the line") from error


def _compare(spec: LockSpec, lock: Lock, files: Files) -> Report:
    against = Comparison(lock, files.parsed(lock.path, parse_uv_record), files)
    file = files.parsed(lock.path.with_name("pyproject.toml"), parse_pyproject)
    uv = UvLock(spec, CompileCommand(), files, os.environ)
    root = load_project(file, uv, against.record)
    if root.root is not file:
        why = f"uv ignores it, since {files.name(root.root.path)} has the project as a member"
        return Report(unchecked=(Unchecked(against.name, why),))
    results = [
        *find_damage(lock, against.record, files.text(lock.path), against.name),
        *_members(root, against),
        *_other_folders(root, against),
        *compare_manifest(root, against),
        *_settings(root, against),
        *_python(root, against),
        *compare_indexes(uv, against),
    ]
    findings = [result for result in results if isinstance(result, Finding)]
    unchecked = [result for result in results if isinstance(result, Unchecked)]
    return Report(tuple(findings), tuple(unchecked))


def _members(root: Project, against: Comparison) -> Iterator[_Result]:
    record = against.record
    if "project" not in root.file.document:
        yield from compare_groups(root, table_at(record.manifest, "dependency-groups"), against)
        yield from compare_group_settings(root, record.manifest, against)
    names, modes = set(record.manifest.get("members", ())), member_modes(root)
    for name, file in root.members.items():
        package = record.projects.get(file.path)
        if package is None or (file is not root.file and package["name"] not in names):
            message = f"{name} is not a workspace member in {against.name}"
            yield against.at_key(file.path, ("project", "name"), message)
            continue
        member = replace(root, file=file)
        yield from compare_package(member, package, against)
        yield from compare_group_settings(member, package, against)
        if modes[name] != (then := folder_mode(package["source"])):
            message = f"{name} is now `{modes[name]}`, but `{then}` in {against.name}"
            yield against.at_key(file.path, (*_TOOL_UV, "package"), message)


def _other_folders(root: Project, against: Comparison) -> Iterator[_Result]:
    """The `path` dependencies, and the members that are gone."""
    files, record = against.files, against.record
    members = {file.path for file in root.members.values()}
    for path, package in record.projects.items():
        if path in members:
            continue
        was_member = package["name"] in record.manifest.get("members", ()) or path == root.file.path
        is_here = files.exists(path)
        if not is_here and _is_in_a_submodule(path, files):
            yield Unchecked(files.name(path.parent), "its git submodule is not checked out")
        elif was_member or not files.exists(path.parent):
            message = f"{against.name} has {package['name']} in {files.name(path.parent)}, "
            message += "which is no workspace member now" if is_here else "which is gone"
            yield against.at_key(root.file.path, (*_TOOL_UV, "workspace"), message)
        else:
            # A folder with a setup.py alone has nothing to say to uv.
            file = files.parsed(path, parse_pyproject) if is_here else Pyproject(path, {}, ())
            yield from compare_package(load_project(file, root.uv, record), package, against)


def _is_in_a_submodule(path: Path, files: Files) -> bool:
    for folder in path.parents:
        if files.exists(listing := folder / ".gitmodules"):
            names = re.findall(r"(?m)^\s*path\s*=\s*(.+?)\s*$", files.text(listing).content)
            if any(path.is_relative_to(folder / name) for name in names):
                return True
    return False


def _settings(root: Project, against: Comparison) -> Iterator[Finding]:
    record, locked = against.record, against.lock.by_name
    for difference in changed_scope(root.file, root.members.values(), record, locked):
        yield against.setting(root.file.path, _TOOL_UV, difference)
    for difference in changed_options(root.uv, record, locked):
        yield against.outside_setting(root.uv, difference)


def _python(root: Project, against: Comparison) -> Iterator[_Result]:
    """The lock records the range that all members share."""
    ranges = [file.table("project").get("requires-python") for file in root.members.values()]
    now = ",".join(dict.fromkeys(str(text).replace(" ", "") for text in ranges if text))
    then = against.record.requires_python
    if set(against.record.manifest.get("members", ())).difference(root.members):
        return  # The range may come from a member that is not here, which has its own result.
    if not now and re.fullmatch(r">=3\.\d+", then):
        why = "without `requires-python`, uv locks for whichever Python it finds"
        yield Unchecked(f"whether {against.name} is for this machine's Python", why)
    elif now != then and (not now or python_ends(now) != python_ends(then)):
        difference = Difference("requires-python", now, then)
        yield against.setting(root.file.path, ("project",), difference)
