"""`optional-requirement-violated`."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from packaging.specifiers import SpecifierSet

from engine_pins.findings import CouldNotLook, Finding, Report
from engine_pins.formats.entry import normalise
from engine_pins.formats.markers import applies
from engine_pins.python.scopes import module_scope
from engine_pins.python.source import Unparsable
from engine_pins.scan.code.breaks import Symbol
from engine_pins.scan.code.guards import MISSING_MODULE, Guards
from engine_pins.scan.code.probes import Probes
from engine_pins.scan.code.uses import Condition, Import, find_uses
from engine_pins.scan.dependencies.lock import ScannedLock
from engine_pins.scan.dependencies.packages import Packages
from engine_pins.scan.dependencies.presence import without_presence_tests
from engine_pins.scan.view.installation import blind_spot, in_parallel
from engine_pins.scan.view.modules import View

# What a package's own developers install says nothing of what it runs with.
_FOR_DEVELOPERS = re.compile(r"\b(dev(el\w*)?|test\w*|docs?|lint\w*|bench\w*|quality|typing|ci)\b")


class _Violation(NamedTuple):
    provider: str
    extra: str
    wanted: SpecifierSet


def check_optional(
    packages: Packages, lock: ScannedLock, earlier: Packages | None = None
) -> Report:
    """In the whole lock, or only what is new since an `earlier` one."""

    def check(name: str) -> Report:
        try:
            violations = list(_violations(lock, name))
            if violations and earlier and name in earlier.readable:
                before = replace(lock, versions=earlier.versions)
                known = {violation.provider for violation in _violations(before, name)}
                violations = [each for each in violations if each.provider not in known]
        except CouldNotLook as error:
            return Report(unchecked=(blind_spot(error),))
        suspects[name] = violations
        return Report()

    suspects: dict[str, list[_Violation]] = {}
    reports = list(in_parallel(check, packages.readable))
    for name in sorted(suspects):
        for violation in suspects[name]:
            try:
                if place := _import_of(packages, name, violation.provider):
                    reports.append(Report((_finding(lock, name, violation, place),)))
            except CouldNotLook as error:
                reports.append(Report(unchecked=(blind_spot(error),)))
    return Report.merge(reports)


def _violations(lock: ScannedLock, name: str) -> Iterator[_Violation]:
    """The locked packages that it declares only under extras, none of which allows them."""
    metadata = lock.index.metadata(name, lock.versions[name])
    extras = [extra for extra in metadata.extras if not _FOR_DEVELOPERS.search(extra)]
    ranged = []
    for requirement in metadata.requires:
        provider = normalise(requirement.name)
        if requirement.specifier and provider in lock.versions and provider != name:
            fits = requirement.specifier.contains(lock.versions[provider], prereleases=True)
            ranged.append((provider, fits, requirement))
    doubtful = {provider for provider, fits, _ in ranged if not fits}
    if not doubtful:
        return
    violations: dict[str, _Violation] = {}
    allowed = set(lock.declared_by(name))
    for provider, fits, requirement in ranged:
        for extra in sorted(extras, key=lambda it: (len(it), it)) if provider in doubtful else ():
            if not applies(requirement.marker, lock.index.target, [extra]):
                continue
            if fits:
                allowed.add(provider)
            elif provider not in violations or extra == provider:
                violations[provider] = _Violation(provider, extra, requirement.specifier)
    yield from (violations[provider] for provider in sorted(violations.keys() - allowed))


def _import_of(packages: Packages, name: str, provider: str) -> str | None:
    """A place where it imports the provider if that is installed."""

    def find() -> str | None:
        taken = packages.taken_by(name, [provider]).get(provider)
        modules = {module for users in taken.imports.values() for module in users} if taken else ()
        importer = packages.importer(name)
        for module in sorted(modules, key=lambda module: (module.count("."), module)):
            if line := _running_import(packages, name, module, provider):
                return f"{importer.layout.modules[module].path}:{line}"
        return None

    place: str | None = packages.remembered("optional", [name, provider], find)
    return place


def _running_import(packages: Packages, name: str, module: str, provider: str) -> int | None:
    guards = Guards(packages.view, every_condition_gates=True)
    try:
        scope = module_scope(packages.importer(name).source(module))
    except Unparsable:
        return None
    for use in find_uses(scope, inside_functions=False):
        if isinstance(use, Import) and packages.provider(Symbol(use.module, use.name)) == provider:
            context = without_presence_tests(use.context, packages.view)
            if (
                _is_tentative(use, packages.view)
                and guards.fails(context, frozenset(), use.line) is not False
            ):
                return use.line
    return None


def _is_tentative(use: Import, view: View) -> bool:
    """A plain import is of a part that the user asks for, and not one that switches itself on."""
    conditions = [guard for guard in use.context.guards if isinstance(guard, Condition)]
    is_probed = any(Probes(view.evaluator.classes).is_probe(it.test, it.scope) for it in conditions)
    return is_probed or bool(use.context.caught & MISSING_MODULE)


def _finding(lock: ScannedLock, name: str, violation: _Violation, place: str) -> Finding:
    provider, extra, wanted = violation
    message = (
        f"{name} {lock.versions[name]} imports {provider} when it is installed ({place}), and its "
        f"extra `{extra}` asks for {provider}{wanted}, but {lock.versions[provider]} is locked"
    )
    hint = f"if you use that part of {name}, ask for `{name}[{extra}]`"
    code = "optional-requirement-violated"
    return Finding(code, "warning", message, provider, hint=hint, subject=name)
