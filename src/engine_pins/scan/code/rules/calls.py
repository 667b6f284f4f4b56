"""Calls of a release's functions and classes, bound as Python binds them."""

import ast
from collections.abc import Collection
from dataclasses import replace

from engine_pins.findings import Severity, did_you_mean
from engine_pins.python.values import (
    Class,
    External,
    Function,
    Instance,
    Truth,
    identity,
    negated,
)
from engine_pins.scan.code.environment import Environment
from engine_pins.scan.code.guards import WRONG_ARGUMENTS, WRONG_FIELD
from engine_pins.scan.code.module import CheckedModule
from engine_pins.scan.code.problems import Span, span_of
from engine_pins.scan.code.rules.arguments import Keyword, KeywordFinder
from engine_pins.scan.code.rules.attributes import report_lost_keyword
from engine_pins.scan.code.rules.call_site import CallSite
from engine_pins.scan.code.rules.overrides import overriding_methods
from engine_pins.scan.code.rules.results import check_result
from engine_pins.scan.view.answers import GATED, PATCHED
from engine_pins.scan.view.layout import Layout
from engine_pins.scan.view.parameters import Arguments, Mismatch, Signature
from engine_pins.scan.wording import counted, label_of, some

_NO_SIGNATURE = "its source doesn't show which keywords it takes"
_MAY_BE_SUBCLASS = "a subclass takes these arguments, and the object may be one"
_MAY_NOT_BE_PASSED = "the keyword is added under a condition that the call is not under"


def check_calls(module: CheckedModule) -> None:
    finder = KeywordFinder(module)
    for node, context in module.nodes(ast.Call):
        call = CallSite(module, node, context, finder)
        if layout := call.provider():
            _CallCheck(module, call, layout).run()
        elif node.keywords:
            _note_unread(module, call)


class _CallCheck:
    """Compares one call with the signature that it meets now, and with the one that it met."""

    def __init__(self, module: CheckedModule, call: CallSite, layout: Layout) -> None:
        self._module = module
        self._call = call
        self._layout = layout
        self._callee = call.callee(module.now)
        self._label = label_of(self._callee)
        self._new = call.signature(module.now)
        self._old = None
        if module.before and module.releases.old_version(layout.name):
            self._old = call.signature(module.before)

    def run(self) -> None:
        module, call, old, new = self._module, self._call, self._old, self._new
        rejected = [keyword for keyword in call.keywords.known if self._is_rejected(keyword)]
        for keyword in rejected:
            self._report_keyword(keyword)
        if new and module.now.layout_of(new.definition):
            mismatches = new.mismatches(call.arguments)
            missing = [each for each in mismatches if each.kind == "missing"]
            if len(missing) == len(rejected) == 1 and self._is_renamed(rejected[0], missing[0]):
                missing = []
            misplaced = [each for each in mismatches if each.kind in ("too many", "twice")]
            if misplaced:
                self._report_binding(new, misplaced[:1])
            elif missing:
                self._report_binding(new, missing)
            elif old:
                self._check_order(old, new)
                self._check_open_dictionary(old, new)
        if isinstance(self._callee, Function) and call.function is call.node.func:
            check_result(module, call.node, call.context, self._layout, call.callee)

    def _is_renamed(self, rejected: Keyword, missing: Mismatch) -> bool:
        """One fault and not two, unless the old release shows that the keyword was optional."""
        was_optional = self._old and rejected.name in self._old.names - set(self._old.required)
        return not was_optional or bool(did_you_mean(rejected.name, [missing.parameter]))

    def _is_rejected(self, keyword: Keyword) -> bool:
        module, name = self._module, keyword.name
        acceptance = module.now.signatures.accepts(self._callee, name)
        if acceptance.holds is False:
            return module.now.layout_of(acceptance.by) is not None
        is_function = self._new and isinstance(self._new.definition, Function)
        if is_function and self._is_new_under_same_wrappers(Mismatch("unknown", name)):
            return True
        # A parameter may outlive the attribute that it was kept in.
        if name in acceptance.keywords or report_lost_keyword(module, self._call.callee, keyword):
            return False
        if acceptance.holds is None:
            self._doubt(f"{name}=", keyword.node.lineno, _NO_SIGNATURE)
        return False

    def _report_keyword(self, keyword: Keyword) -> None:
        module, call, name = self._module, self._call, keyword.name

        def is_broken(environment: Environment) -> Truth:
            takes = environment.signatures.accepts(call.callee(environment), name).holds
            if takes is None and (signature := call.signature(environment)):
                return None if signature.takes_any_keyword else name not in signature.keywords
            return negated(takes)

        acceptance = module.now.signatures.accepts(self._callee, name)
        errors = WRONG_FIELD if acceptance.validates else WRONG_ARGUMENTS
        about, span = f"{name}=", span_of(keyword.node, module.source)
        worked = module.worked(is_broken)
        if not self._is_sure(about, span, errors, worked, Arguments(0, (name,), True, True)):
            return
        if set(keyword.context.guards) - set(call.context.guards):
            is_added = module.guards.fails(keyword.context._replace(caught=frozenset()), errors)
            if is_added is not False and not (is_added and worked):
                self._doubt(about, span.line, _MAY_NOT_BE_PASSED)
            if not (is_added and worked):
                return
        message = f"`{self._label}` takes no keyword `{name}` in {self._layout}"
        message += module.since(self._layout, is_broken)
        advice = did_you_mean(name, set(acceptance.keywords) - set(call.arguments.keywords))
        self._report("error", about, span, message, self._deciding(name), advice)

    def _report_binding(self, new: Signature, mismatches: list[Mismatch]) -> None:
        """They are all of one kind."""
        module, call, layout = self._module, self._call, self._layout
        if new.wrappers and not all(map(self._is_new_under_same_wrappers, mismatches)):
            return

        def is_broken(environment: Environment) -> Truth:
            signature = call.signature(environment)
            if not signature:
                return None
            return not set(mismatches).isdisjoint(signature.mismatches(call.arguments))

        kind, names = mismatches[0].kind, [each.parameter for each in mismatches]
        about = ", ".join(names) or "*"
        errors = WRONG_ARGUMENTS | (WRONG_FIELD if isinstance(new.definition, Class) else set())
        if not self._is_sure(about, call.span, errors, module.worked(is_broken), call.arguments):
            return
        listed = some(f"`{name}`" for name in names)
        if kind == "too many":
            takes = counted(len(new.positional), "positional argument")
            fault = f"takes {takes} in {layout}, and this call gives {call.arguments.positional}"
        elif kind == "twice":
            fault = f"gets {listed} both by position and by keyword in {layout}"
        else:
            fault = f"requires {listed} in {layout}, which this call doesn't give"
        message = f"`{self._label}` {fault}{module.since(layout, is_broken)}"
        self._report("error", about, call.span, message, self._shown(names))

    def _check_order(self, old: Signature, new: Signature) -> None:
        """A parameter that was only renamed still means the same. One that has shifted doesn't."""
        module, call = self._module, self._call
        position = _first_shift(old, new, call.positional)
        if position is None or old.mismatches(call.arguments):
            return
        node = call.positional[position]
        was, now = old.positional[position], new.positional[position]
        if _is_named_after(node, now) and not _is_named_after(node, was):
            return

        def is_broken(environment: Environment) -> Truth:
            signature = call.signature(environment)
            return signature.positional[position : position + 1] != [was] if signature else None

        span = span_of(node, module.source)
        if self._is_sure(was, span, frozenset(), True, call.arguments):
            message = (
                f"argument {position + 1} of `{self._label}` is `{now}` in {self._layout}, "
                f"where it was `{was}`{module.since(self._layout, is_broken)}"
            )
            self._report("warning", was, span, message, self._shown([was, now]))

    def _check_open_dictionary(self, old: Signature, new: Signature) -> None:
        """Where some keys come from elsewhere, they are unlikely to hold one that is new."""
        module, call = self._module, self._call
        if not call.is_complete or call.is_relayed or not call.keywords.known:
            return
        closed = call.arguments._replace(has_more_keywords=False)
        names = []
        for kind, name in new.mismatches(closed) if call.keywords.is_open else ():
            if kind == "missing" and name not in old.names and not module.source.mentions(name):
                names.append(name)

        def is_broken(environment: Environment) -> Truth:
            signature = call.signature(environment)
            return not set(names).isdisjoint(signature.required) if signature else None

        about = ", ".join(names)
        if names and self._is_sure(about, call.span, WRONG_ARGUMENTS, True, closed):
            listed = some(f"`{name}`" for name in names)
            message = (
                f"`{self._label}` requires {listed} in {self._layout}, "
                f"which nothing in this file gives{module.since(self._layout, is_broken)}"
            )
            self._report("warning", about, call.span, message, self._shown(names))

    def _is_new_under_same_wrappers(self, mismatch: Mismatch) -> bool:
        """Whatever a decorator does to the arguments, it did in the old release too."""
        old, new, arguments = self._old, self._new, self._call.arguments
        if not old or not new or old.wrappers != new.wrappers:
            return False
        was_declared = mismatch.kind != "unknown" or mismatch.parameter in old.keywords
        is_new = mismatch in new.mismatches(arguments) and mismatch not in old.mismatches(arguments)
        return was_declared and is_new

    def _is_sure(
        self, about: str, span: Span, errors: frozenset[str], worked: bool, arguments: Arguments
    ) -> bool:
        """Whether the call is reached, and reaches this very definition. If not, it is a doubt."""
        fails = self._module.guards.fails(self._call.context, errors)
        if fails is None:
            self._doubt(about, span.line, GATED)
        elif fails and self._call.is_patched:
            self._doubt(about, span.line, PATCHED)
        elif self._module.is_guess and not worked:
            return False
        elif fails and not worked and self._subclass_takes(arguments):
            self._doubt(about, span.line, _MAY_BE_SUBCLASS)
        else:
            return fails
        return False

    def _subclass_takes(self, arguments: Arguments) -> bool:
        now, owner = self._module.now, self._call.owner(self._module.now)
        if not isinstance(owner, Instance) or not isinstance(self._callee, Function):
            return False
        for method in overriding_methods(now, self._layout, owner.of, self._callee.node.name):
            signature = now.signatures.signature(replace(method, is_bound=self._callee.is_bound))
            if not signature or not signature.mismatches(arguments):
                return True
        return False

    def _doubt(self, about: str, line: int, why: str) -> None:
        self._module.doubt(f"{self._label}({about})", self._layout, line, why)

    def _shown(self, parameters: Collection[str]) -> str:
        return self._module.old_and_new(self._layout, self._old, self._new, parameters)

    def _deciding(self, keyword: str) -> str:
        """As `_shown`, for the definition at which a forwarded keyword ends up."""
        signatures: list[Signature | None] = []
        for environment in (self._module.before, self._module.now):
            callee = environment and self._call.callee(environment)
            end = environment and environment.signatures.accepts(callee, keyword).by
            signatures.append(environment.signatures.signature(end) if environment else None)
        old, new = signatures
        if not new or (self._new and self._new.definition == new.definition):
            return self._shown([keyword])
        return self._module.old_and_new(self._layout, old, new, [keyword])

    def _report(
        self,
        severity: Severity,
        about: str,
        span: Span,
        message: str,
        signatures: str,
        advice: str | None = None,
    ) -> None:
        module, context = self._module, self._call.context
        hint = "\n".join(filter(None, (advice, signatures))) or None
        subject = f"{self._label}({about})"
        module.report("broken-call", severity, subject, self._layout, span, context, message, hint)


def _note_unread(module: CheckedModule, call: CallSite) -> None:
    """For a release's name that no `def` or `class` is found for."""
    callee, view = call.callee(module.now), module.now.view
    if not isinstance(callee, External) or identity(callee)[0] not in module.releases.top_levels:
        return
    home, _, name = callee.dotted.rpartition(".")
    owner = view.installation.owner(home)
    if owner and view.name_exists(home, name):
        module.doubt(f"{name}()", view.installation.require(owner), call.node.lineno, _NO_SIGNATURE)


def _first_shift(old: Signature, new: Signature, given: list[ast.expr]) -> int | None:
    places = zip(given, old.positional, new.positional, strict=False)
    for position, (node, was, now) in enumerate(places):
        if isinstance(node, ast.Starred):
            break
        if was != now and (was in new.names or now in old.names):
            return position
    return None


def _is_named_after(argument: ast.expr, parameter: str) -> bool:
    return parameter.strip("_") in ast.unparse(argument)
