"""A global path planner for mobile robots: octile A* and Hybrid-A* on ROS maps."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from planner.base.errors import InputError as InputError
    from planner.base.errors import PlannerFault as PlannerFault
    from planner.base.errors import PlanningError as PlanningError
    from planner.config.settings import Config as Config
    from planner.core import Planner as Planner
    from planner.maps.map_file import load_map as load_map
    from planner.maps.occupancy import OccupancyMap as OccupancyMap
    from planner.maps.site import Site as Site
    from planner.plans.plan import Plan as Plan

# Loaded on first use, so that `planner --help` waits for neither NumPy nor Numba.
_HOMES = {
    "Config": "config.settings",
    "InputError": "base.errors",
    "OccupancyMap": "maps.occupancy",
    "Plan": "plans.plan",
    "Planner": "core",
    "PlannerFault": "base.errors",
    "PlanningError": "base.errors",
    "Site": "maps.site",
    "load_map": "maps.map_file",
}
__all__ = [
    "Config",
    "InputError",
    "OccupancyMap",
    "Plan",
    "Planner",
    "PlannerFault",
    "PlanningError",
    "Site",
    "load_map",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'planner' has no attribute {name!r}")
    return getattr(import_module(f"planner.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
