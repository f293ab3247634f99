"""A global path planner for mobile robots: octile A* and Hybrid-A* on ROS maps."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from planner.config import Config as Config
    from planner.core import Planner as Planner
    from planner.errors import InputError as InputError
    from planner.errors import PlanningError as PlanningError
    from planner.map_file import load_map as load_map
    from planner.occupancy import OccupancyMap as OccupancyMap
    from planner.plan import Plan as Plan

# Loaded on first use, so that `planner --help` waits for neither NumPy nor Numba.
_HOMES = {
    "Config": "config",
    "InputError": "errors",
    "OccupancyMap": "occupancy",
    "Plan": "plan",
    "Planner": "core",
    "PlanningError": "errors",
    "load_map": "map_file",
}
__all__ = ["Config", "InputError", "OccupancyMap", "Plan", "Planner", "PlanningError", "load_map"]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'planner' has no attribute {name!r}")
    return getattr(import_module(f"planner.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
