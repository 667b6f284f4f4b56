"""One module, the user's or a library's, against the releases that it uses."""

from collections.abc import Mapping

from engine_pins.python.scopes import Scope, module_scope
from engine_pins.python.source import Source
from engine_pins.scan.code.environment import Importer
from engine_pins.scan.code.module import CheckedModule
from engine_pins.scan.code.problems import Results
from engine_pins.scan.code.releases import Releases
from engine_pins.scan.code.rules.attributes import check_attributes
from engine_pins.scan.code.rules.calls import check_calls
from engine_pins.scan.code.rules.extensions import extensions, loose_methods
from engine_pins.scan.code.rules.imports import check_imports
from engine_pins.scan.code.rules.patches import check_patches, supplied_names
from engine_pins.scan.code.rules.source_edits import check_source_edits
from engine_pins.scan.code.rules.subclasses import check_subclasses, mixins
from engine_pins.scan.code.user_files import OwnModules
from engine_pins.scan.view.layout import Layout
from engine_pins.scan.view.modules import View


class ModuleCheck:
    """Judges the uses of the packages that `now` scans. `before` has their earlier releases.

    In a library only calls, attributes and subclasses are judged, and no history is searched.
    """

    def __init__(
        self,
        now: View,
        before: View | None = None,
        vanished: Mapping[str, Layout] = {},
        *,
        is_library: bool = False,
    ) -> None:
        self.releases = Releases(now, before, vanished)
        self._is_library = is_library

    def run(self, source: Source) -> Results:
        return self.run_in(module_scope(source), None)

    def run_in(self, scope: Scope, own: OwnModules | None) -> Results:
        """`own` are the user's other modules, as this one would import them."""
        importer = Importer(scope.source, self.releases.top_levels, own)
        module = CheckedModule(scope, self.releases, importer, is_library=self._is_library)
        parts = [module]
        if not self._is_library:
            check_imports(module)
            check_source_edits(module)
            parts += [*mixins(module), *check_patches(module)]
            parts += [*extensions(module), *loose_methods(module)]
            if renamed := module.with_renamed_classes():
                parts += [renamed, *mixins(renamed)]
        for part in parts:
            check_calls(part)
            check_attributes(part)
            check_subclasses(part)
        module.results.supplied.extend(supplied_names(module))
        return module.results
