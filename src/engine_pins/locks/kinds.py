"""The one table that picks the maker of a lock."""

from engine_pins.locks.compiled import CompiledMaker
from engine_pins.locks.maker import LockMaker
from engine_pins.locks.native import NativeMaker
from engine_pins.locks.raydepsets import RaydepsetsMaker
from engine_pins.locks.uv_project import UvProjectMaker
from engine_pins.workspace.model import LockSpec

MAKERS: dict[str, LockMaker] = {
    "native": NativeMaker(),
    "raydepsets": RaydepsetsMaker(),
    "compiled": CompiledMaker(),
    "uv-project": UvProjectMaker(),
}


def maker_for(spec: LockSpec) -> LockMaker:
    return MAKERS[spec.source]
