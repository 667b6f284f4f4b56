"""Check some launches, variables and metrics against one release."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from engine_pins.engines.engine import Certainty
from engine_pins.findings import Finding, Report, Unchecked
from engine_pins.formats.shell_text import Traced
from engine_pins.scan.launch.advice import Advisor
from engine_pins.scan.launch.arguments import is_known
from engine_pins.scan.launch.check_defaults import changed_defaults
from engine_pins.scan.launch.check_flags import LaunchCheck
from engine_pins.scan.launch.check_metrics import MetricsCheck
from engine_pins.scan.launch.check_pasted import pasted_findings
from engine_pins.scan.launch.check_variables import VariablesCheck
from engine_pins.scan.launch.finders.search import Search
from engine_pins.scan.launch.launch import Launch, is_example
from engine_pins.scan.launch.unchecked import by_file, run_time_name


class Judge:
    """Gathers the findings for one release, and what had to be left alone."""

    def __init__(self, search: Search, advisor: Advisor) -> None:
        self._search = search
        self._advisor = advisor
        self._findings: list[Finding] = []
        self._unchecked: list[Unchecked] = []

    @property
    def report(self) -> Report:
        return Report(tuple(self._findings), tuple(self._unchecked))

    def launches(self, launches: Sequence[Launch]) -> None:
        checks = list(self._checks(launches))
        foreign: list[Traced] = []
        run_time: list[Traced] = []
        for check in checks:
            launch = check.launch
            self._add(launch, *pasted_findings(check), *check.findings())
            if not _is_mostly_anothers(check):
                foreign += check.foreign
            if not launch.has_keywords:
                run_time += [word for word in launch.arguments if not is_known(word)]
        self._findings += changed_defaults(checks, self._advisor)

        # Another launch that shares the word may have been surer of it.
        reported = {(each.path, each.line, each.subject) for each in self._findings}
        foreign = [w for w in foreign if (w.origin.path, w.origin.line, w.text) not in reported]
        why = f"not known to be {self._advisor.release}'s, and may be a wrapper's or a plugin's"
        self._leave(foreign, "flag", why + self._try_from)
        names = [run_time_name(word) for word in run_time]
        self._leave(names, "launch argument", "known only at run time")

    def variables(self, names: Sequence[Traced]) -> None:
        advisor = self._advisor
        if not names:
            return
        if not advisor.releases.options(advisor.version).variables:
            what = f"the environment variables of {advisor.release}"
            self._unchecked.append(Unchecked(what, "found no complete table of them"))
            return
        check = VariablesCheck(advisor, self._search.read_back)
        for name in names:
            self._findings += check.findings(name)
        why = f"not declared by {advisor.release}, and may be the script's own"
        self._leave(check.foreign, "variable", why + self._try_from)

    def metrics(self) -> None:
        advisor, uses = self._advisor, self._search.metrics.of_the_engine()
        if not uses:
            return
        if not advisor.releases.metrics(advisor.version):
            self._unchecked.append(Unchecked(f"the metrics of {advisor.release}", "found none"))
            return
        check = MetricsCheck(advisor)
        self._findings += check.findings(uses)
        why = f"not exported by {advisor.release}, and may be another program's"
        self._leave(check.foreign, "metric", why)

    def _checks(self, launches: Sequence[Launch]) -> Iterator[LaunchCheck]:
        """For the launches that turn out to be the engine's. The others are dealt with here."""
        advisor = self._advisor
        patched: list[Traced] = []
        for launch in launches:
            options = advisor.releases.options(advisor.version, launch.entry)
            if not options.entry_exists:
                self._add(launch, self._missing_entry(launch))
                continue
            check = LaunchCheck(launch, options, advisor)
            if launch.has_keywords and not options.keywords:
                self._note_gap(launch, "keywords", ["found no class that declares them"])
                continue
            self._note_gap(launch, "flags", options.gaps)
            if not options.flags:
                continue
            if check.is_another_servers():
                self._leave([launch.program], "launch", "its flags are for another kind of model")
            elif check.is_the_engines():
                yield check
            elif launch.certainty is Certainty.UNTRACED:
                self._add(launch, *check.just_removed())
            elif launch.certainty is Certainty.PATCH:
                patched += [argument.word for argument in check.arguments]
        self._leave(patched, "flag", "for a container that may not run the engine")

    def _missing_entry(self, launch: Launch) -> Finding:
        advisor = self._advisor
        message = f"{advisor.release} has no module `{launch.entry}` to run"
        hint = f"if it is to start the server, use `{advisor.releases.engine.server_command}`"
        return advisor.finding("broken-import", launch.program, launch.entry, message, hint)

    def _add(self, launch: Launch, *findings: Finding) -> None:
        for finding in findings:
            if is_example(launch.program.origin):
                finding = replace(finding, severity="warning")
            self._findings.append(finding)

    def _note_gap(self, launch: Launch, noun: str, gaps: Sequence[str]) -> None:
        release = self._advisor.release
        for gap in () if is_example(launch.program.origin) else gaps:
            what = f"the {noun} of {launch.entry or release}"
            self._unchecked.append(Unchecked(what, f"{release}: {gap}"))

    def _leave(self, words: Sequence[Traced], noun: str, why: str) -> None:
        self._unchecked += by_file(self._search.files, words, noun, why)

    @property
    def _try_from(self) -> str:
        return "" if self._advisor.previous else " (--from would tell)"


def _is_mostly_anothers(check: LaunchCheck) -> bool:
    """A framework's dictionary for the engine may be full of the framework's own keys."""
    if not check.launch.has_keywords:
        return False
    is_section = check.launch.certainty is Certainty.WRAPPER
    return is_section or not any(map(check.match, check.arguments))
