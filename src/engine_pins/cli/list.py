"""`pins list`."""

from typing import TYPE_CHECKING, Any

from engine_pins.cli.common import Invocation, Outcome, pins_command

if TYPE_CHECKING:
    from engine_pins.workspace.model import LockSpec, Workspace


@pins_command("list")
def command(run: Invocation) -> Outcome:
    """Show each lock with its backend, target and layers.

    As JSON, `groups` is a CI matrix: sets of locks that need nothing from each other.
    Pass a group's `locks` to `pins compile` or `pins check`.

    \b
    Example:
      pins list --format json
    """
    from engine_pins.cli.render import table
    from engine_pins.workspace.graph import independent_groups

    workspace, files = run.workspace()
    rows = [("DEPSET", "BACKEND", "LOCK", "TARGET", "LAYER")]
    matrix = []
    for group in independent_groups(workspace):
        for spec in group:
            lock, layer = files.name(spec.output), _layer(spec, workspace)
            rows.append((spec.depset, spec.backend, lock, str(spec.target), layer))
        name = f"{group[0].depset}-{group[0].backend}"
        depsets = list(dict.fromkeys(spec.depset for spec in group))
        matrix.append({"name": name, "depsets": depsets, "locks": [it.output for it in group]})
    return Outcome(
        workspace.notes,
        table(rows),
        data={"locks": [_fields(spec) for spec in workspace.locks], "groups": matrix},
        text_is_answer=True,
    )


def _layer(spec: "LockSpec", workspace: "Workspace") -> str:
    relations = {"extends": spec.parents, "subset of": [spec.subset_of], "after": spec.after}
    parts = []
    for relation, paths in relations.items():
        names = [other.depset for other in workspace.locks if other.output in paths]
        if names:
            parts.append(f"{relation} {', '.join(names)}")
    return "; ".join(parts)


def _fields(spec: "LockSpec") -> dict[str, Any]:
    return {
        "depset": spec.depset,
        "backend": spec.backend,
        "path": spec.output,
        "source": spec.source,
        "python": spec.target.python,
        "platform": spec.target.platform,
        "accelerator": spec.target.accelerator,
        "extends": spec.parents,
        "subset_of": spec.subset_of,
        "requirements": spec.requirements,
        "constraints": spec.constraints,
        "repins": spec.repins,
        "bounds": spec.bounds,
        "overrides": (*spec.overrides, *spec.inherited_overrides),
    }
