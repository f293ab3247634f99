"""Nav2's filters: keepout and speed masks as part of a node's site, and the states of binary ones."""

from __future__ import annotations

import dataclasses
import threading
from pathlib import Path
from typing import NamedTuple

from planner.base import values
from planner.base.errors import InputError
from planner.maps.frame import cell_of
from planner.maps.occupancy import UNKNOWN, OccupancyMap
from planner.maps.site import Site
from planner.maps.site_parts import Mask
from planner.ros.frames import Frames, Lookup
from planner.ros.layers import Filter
from planner.ros.logs import log, warn_throttled
from planner.ros.messages import Message, frame_of, map_from_grid, shortest_decimal, with_origin

_PERCENT, _ABSOLUTE = 1, 2  # types in nav2_msgs/CostmapFilterInfo


class _FilterState(NamedTuple):
    problem: str
    """Why there is no mask yet."""
    scale: tuple[float, float, bool] | None = None
    grid: OccupancyMap | None = None
    frame: str = ""


class Filters:
    """Thread-safe. `site` is that of the node's file with the filters' masks added."""

    def __init__(self, filters: tuple[Filter, ...], own_site: Site | None, lookup: Lookup) -> None:
        self._lookup, self._lock = lookup, threading.Lock()
        self._states: dict[str, _FilterState] = {}
        self._filters, self._own_site = filters, own_site
        self._sites: dict[str, Site | None] = {}
        self._binary_states: dict[str, bool] = {}

    def configure(self, filters: tuple[Filter, ...], own_site: Site | None) -> None:
        with self._lock:
            if filters != self._filters or own_site is not self._own_site:
                self._filters, self._own_site, self._sites = filters, own_site, {}

    def set_info(self, source: Filter, info: Message) -> str:
        """Takes a `nav2_msgs/CostmapFilterInfo`, and returns the topic of its mask; empty if it is refused."""
        topic, scale = str(info.filter_mask_topic), (0.0, 1.0, False)
        try:
            if not topic:
                raise InputError("it names no mask")
            if source.kind == "speed" and info.type not in (_PERCENT, _ABSOLUTE):
                raise InputError(f"a speed filter's type must be 1 or 2, not {info.type}")
            if source.kind != "keepout":
                base, multiplier = (
                    shortest_decimal(values.number(key, getattr(info, key))) for key in ("base", "multiplier")
                )
                scale = base, multiplier, info.type == _PERCENT
        except InputError as error:
            log.error("refused the info of '%s': %s", source.name, error)
            self._set(source, _FilterState(f"its info was refused: {error}"))
            return ""
        self._set(source, _FilterState(f"none has come on '{topic}'", scale))
        return topic

    def set_mask(self, source: Filter, grid: Message) -> None:
        """Takes a `nav_msgs/OccupancyGrid`. Nav2's filters ignore its origin's yaw."""
        scale = self._states[source.name].scale
        try:
            mask = map_from_grid(grid)
        except InputError as error:
            log.error("refused the mask of '%s': %s", source.name, error)
            self._set(source, _FilterState(f"the last one was refused: {error}", scale))
        else:
            self._set(source, _FilterState("", scale, with_origin(mask, (*mask.origin[:2], 0.0)), frame_of(grid)))

    def missing_mask(self) -> str:
        """Names a filter whose mask is required or announced, and not here; empty if there is none."""
        for each in (each for each in self._filters if each.is_enabled):
            if not (state := self._states.get(each.name)):
                if each.is_required:
                    return (
                        f"nothing has come on '{each.info_topic}', so the zones of '{each.name}' are not known; "
                        "start its servers or, to plan without it, launch with use_keepout_zones:=false "
                        "or list it in 'skip_layers'"
                    )
                warn_throttled(each.name, f"nothing has come on '{each.info_topic}', so '{each.name}' has no effect")
            elif state.problem:
                return f"the filter '{each.name}' has no mask: {state.problem}"
        return ""

    def site(self, map_frame: str) -> Site | None:
        """The same object until something changes. Raises a FrameError for a mask in a frame that TF lacks."""
        with self._lock:
            if map_frame not in self._sites:
                masks = [
                    Mask(each.kind, Path(each.name), self._placed(state, map_frame), *state.scale)
                    for each in self._filters
                    if each.is_enabled and each.kind != "binary"
                    if (state := self._states.get(each.name)) and state.grid and state.scale
                ]
                own = self._own_site or Site()
                self._sites[map_frame] = (
                    dataclasses.replace(own, masks=(*own.masks, *masks)) if masks else self._own_site
                )
            return self._sites[map_frame]

    def binary_states(self, place: complex, map_frame: str) -> dict[str, bool]:
        """By each filter's topic, for a robot at that place. Where a mask is unknown, the state stays."""
        for each in (each for each in self._filters if each.kind == "binary"):
            state, is_flipped = self._states.get(each.name), False
            if each.is_enabled and state and state.grid and state.scale:
                value, (base, multiplier, _) = value_at(self._placed(state, map_frame), place), state.scale
                if value == UNKNOWN:
                    continue
                is_flipped = value is not None and base + multiplier * value > each.flip_threshold
            self._binary_states[each.output_topic] = each.default_state != is_flipped
        return dict(self._binary_states)

    def _set(self, source: Filter, state: _FilterState) -> None:
        with self._lock:
            self._states[source.name], self._sites = state, {}

    def _placed(self, state: _FilterState, map_frame: str) -> OccupancyMap:
        assert state.grid
        return Frames(self._lookup, map_frame, 0.0).placed("a filter's mask", state.grid, state.frame)


def value_at(mask: OccupancyMap, place: complex) -> int | None:
    """None off the mask."""
    point = mask.to_cells(place)
    return int(mask.data[cell_of(mask.data.shape, point)]) if mask.contains(point) else None
