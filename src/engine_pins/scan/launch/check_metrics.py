"""`unknown-metric`: a dashboard, a rule or an autoscaler names a metric that is not exported."""

from collections.abc import Iterator, Sequence

from engine_pins.engines.metrics import metric_stem
from engine_pins.findings import Finding
from engine_pins.formats.shell_text import Traced
from engine_pins.scan.launch.advice import Advisor, near_miss, nearest_name
from engine_pins.scan.launch.finders.metrics import MetricUse


class MetricsCheck:
    """Routers and sidecars use the engine's prefix too, so a metric must have been its own."""

    def __init__(self, advisor: Advisor) -> None:
        self._advisor = advisor
        self._exported = tuple(advisor.releases.metrics(advisor.version))
        self.foreign: list[Traced] = []
        """Metrics that no release exported."""

    def findings(self, uses: Sequence[MetricUse]) -> Iterator[Finding]:
        covered = {use.word.origin for use in uses if use.is_alternative and self._exists(use)}
        for use in uses:
            # In `old or new`, a query already allows for either release.
            if not self._exists(use) and use.word.origin not in covered:
                yield from self._missing(use)

    def _exists(self, use: MetricUse) -> bool:
        releases, stem = self._advisor.releases, metric_stem(use.name)
        if stem in self._exported:
            return True
        return stem in releases.metrics(self._advisor.version, everywhere=True)

    def _missing(self, use: MetricUse) -> Iterator[Finding]:
        advisor, stem = self._advisor, metric_stem(use.name)
        releases, previous = advisor.releases, advisor.previous
        had = previous is not None and stem in releases.metrics(previous, everywhere=True)
        removal = releases.metric_removal(advisor.version, stem)
        if not (had or removal or near_miss(stem, self._exported, f"{advisor.package}:")):
            self.foreign.append(use.word)
            return
        hint = nearest_name(stem, self._exported, was_removed=bool(had or removal))
        shown = f"metric `{use.word.text}`"
        yield advisor.missing("unknown-metric", use.word, use.name, shown, removal, hint)
