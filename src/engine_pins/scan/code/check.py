"""One module, the user's or a library's, against the releases that it uses."""

from collections.abc import Collection

from engine_pins.python.scopes import module_scope
from engine_pins.python.source import Source
from engine_pins.scan.code.breaks import patched_names
from engine_pins.scan.code.calls import Calls
from engine_pins.scan.code.guards import Guards
from engine_pins.scan.code.problems import Doubt, Problem, Results, Span
from engine_pins.scan.code.uses import Expression, find_uses
from engine_pins.scan.view.modules import View


class ModuleCheck:
    """Judges the uses of the packages that `now` scans. `before` has their earlier releases."""

    def __init__(
        self,
        now: View,
        before: View | None = None,
        vanished: Collection[str] = (),
        *,
        is_library: bool = False,
    ) -> None:
        self._calls = Calls(now, Guards(now, every_condition_gates=is_library), before)

    def run(self, source: Source) -> Results:
        results = Results([], [])
        uses = list(find_uses(module_scope(source)))
        patched = patched_names(source, uses)
        for use in uses:
            if not isinstance(use, Expression):
                continue
            for code, subject, line, layout, message, hint, guess in self._calls.misuses(
                use, patched
            ):
                if not code:
                    results.doubts.append(Doubt(subject, layout.name, line, hint or ""))
                    continue
                problem = Problem(
                    code,
                    "error",
                    subject,
                    layout.name,
                    source.name,
                    Span(line, 1, line, 1),
                    message,
                )
                problem = problem._replace(hint=hint, in_function=use.context.in_function)
                if code == "removed-field":
                    problem = problem._replace(severity="warning", is_guess=guess)
                results.problems.append(problem)
        return results
