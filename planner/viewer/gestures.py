"""What the mouse does on the map."""

from __future__ import annotations

import cmath
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from planner import InputError
from planner.maps.site_parts import Station, Zone
from planner.viewer.draft import Draft, Item, Role, Stop, new_key, of_kind
from planner.viewer.session import Session
from planner.viewer.viewport import Viewport

_CLICK_PIXELS = 4
_SNAP_PIXELS = 10
_SNAP_RADIANS = math.radians(3)


class Grip(NamedTuple):
    """The part of an item that was pressed."""

    part: str
    """`body`, `heading`, or a zone's `corner` or `side`."""
    key: int
    number: int = 0
    """Which corner, or the side that follows it."""


class Gestures:
    """One tab's mouse. A change that would be wrong raises an InputError, and leaves the draft as it was."""

    def __init__(self, session: Session, viewport: Viewport) -> None:
        self._session, self.viewport = session, viewport
        self._pressed_at = 0j
        self._is_dragging = self._has_changed = False
        self._on_drag: Callable[[complex], None] | None = None
        self._on_click: Callable[[], None] | None = None
        self._refusal: InputError | None = None
        self._redoable: list[Draft] = []

    @property
    def is_pressed(self) -> bool:
        return self._on_drag is not None

    def press(self, pixel: complex, grip: Grip | None = None, *, only_pans: bool = False) -> None:
        self._pressed_at, self._is_dragging, self._has_changed = pixel, False, False
        self._refusal, self._redoable = None, self._session.redoable
        self._on_drag, self._on_click = partial(self._pan, self.viewport.to_map(pixel)), None
        if only_pans:
            return
        if (tool := self._session.tool) == "zone":
            self._press_for_zone(pixel)
        elif tool != "move":
            key = self._add_station(pixel) if tool == "station" else self._add_stop(tool, pixel)
            self._session.use("goal" if tool == "start" and not self._session.draft.key_of("goal") else "move")
            self._on_drag = partial(self._turn, key)
        elif grip and grip.key in self._session.draft.items:
            self._take(grip)
        else:
            self._on_click = partial(self._session.select, None)

    def move(self, pixel: complex) -> None:
        if self._on_drag and (self._is_dragging or abs(pixel - self._pressed_at) > _CLICK_PIXELS):
            self._is_dragging, self._refusal = True, None
            try:
                self._on_drag(pixel)
            except InputError as error:
                self._refusal = error  # a drag may pass through a wrong shape, so it counts only if the drag ends there

    def release(self) -> None:
        if self._refusal and self.is_pressed:
            self.cancel()
            raise self._refusal
        on_click, self._on_drag, self._on_click = self._on_click, None, None
        if on_click and not self._is_dragging:
            on_click()

    def cancel(self) -> None:
        """Ends a press, and takes back all that it changed."""
        if self.is_pressed and self._has_changed:
            self._session.undo()
            self._session.redoable = self._redoable
        self._on_drag = self._on_click = None

    def double_click(self, grip: Grip | None) -> None:
        if self._session.new_corners:
            self.close_zone()
        elif grip and grip.part == "corner" and isinstance(zone := self._session.draft.items.get(grip.key), Zone):
            self._put(grip.key, replace(zone, polygon=zone.polygon[: grip.number] + zone.polygon[grip.number + 1 :]))

    def close_zone(self) -> None:
        if self._session.new_corners:
            self._has_changed = False
            self._add_zone(self._session.new_corners)

    def _put(self, key: int, item: Item) -> None:
        """All that one press changes is one step of undo."""
        draft = self._session.draft.with_item(key, item)
        if draft != self._session.draft:
            self._session.change(draft, joins_last=self._has_changed)
            self._has_changed = True

    def _point_at(self, pixel: complex) -> tuple[float, float]:
        return self.viewport.rounded(self.viewport.to_map(pixel))

    def _pan(self, map_point: complex, pixel: complex) -> None:
        self.viewport = self.viewport.panned(map_point, pixel)

    def _take(self, grip: Grip) -> None:
        item = self._session.draft.items[grip.key]
        if isinstance(item, Zone) and grip.key != self._session.selected_key:
            self._on_click = partial(self._session.select, grip.key)  # a drag pans, since zones may cover the map
            return
        self._session.select(grip.key)
        if grip.part == "heading":
            self._on_drag = partial(self._turn, grip.key)
        elif isinstance(item, Zone):
            self._on_drag = partial(self._reshape, grip, item)
        else:
            offset = self.viewport.to_pixels(complex(item.x, item.y)) - self._pressed_at
            self._on_drag = lambda pixel: self._put(grip.key, self._placed(item, pixel + offset))

    def _add_stop(self, role: Role, pixel: complex) -> int:
        key = (role != "via" and self._session.draft.key_of(role)) or new_key()
        self._put(key, self._placed(Stop(role, 0, 0), pixel))
        self._session.select(key)
        return key

    def _add_station(self, pixel: complex) -> int:
        self._put(key := new_key(), Station(self._session.draft.unused_name("station"), *self._point_at(pixel)))
        self._session.select(key)
        return key

    def _placed(self, item: Stop | Station, pixel: complex) -> Stop | Station:
        x, y = self._point_at(pixel)
        if isinstance(item, Station):
            return replace(item, x=x, y=y)
        away_pixels = {
            key: abs(self.viewport.to_pixels(complex(station.x, station.y)) - pixel)
            for key, station in of_kind(self._session.draft.items, Station).items()
        }
        near = [key for key, away in away_pixels.items() if away <= _SNAP_PIXELS]
        return replace(item, x=x, y=y, station=min(near, key=away_pixels.__getitem__, default=None))

    def _turn(self, key: int, pixel: complex) -> None:
        if (item := self._session.draft.items.get(key)) is None:
            return
        pointer = (pixel - self.viewport.to_pixels(centre_of(item))).conjugate()
        yaw = _snapped_yaw(pointer) if abs(pointer) > _SNAP_PIXELS else None
        if isinstance(item, Zone):
            self._put(key, item if yaw is None else replace(item, direction=yaw))
        elif isinstance(item, Station):
            self._put(key, item if yaw is None and item.approach else replace(item, yaw=yaw))
        elif yaw is not None or self._session.draft.station_of(item) is None:
            self._put(key, replace(item, yaw=yaw, station=None))

    def _reshape(self, grip: Grip, zone: Zone, pixel: complex) -> None:
        if grip.part == "body":
            shift = complex(*self.viewport.rounded((pixel - self._pressed_at).conjugate() * self.viewport.pixel_m))
            polygon = tuple((round(x + shift.real, 9), round(y + shift.imag, 9)) for x, y in zone.polygon)
        else:
            kept_before = grip.number + (grip.part == "side")
            polygon = (*zone.polygon[:kept_before], self._point_at(pixel), *zone.polygon[grip.number + 1 :])
        self._put(grip.key, replace(zone, polygon=polygon))

    def _press_for_zone(self, pixel: complex) -> None:
        self._on_click = partial(self._add_corner, pixel)
        if not self._session.new_corners:
            self._on_drag = partial(self._draw_rectangle, new_key())

    def _add_corner(self, pixel: complex) -> None:
        corners = self._session.new_corners
        away_pixels = [abs(self.viewport.to_pixels(corner) - pixel) for corner in corners]
        if len(corners) > 2 and away_pixels[0] <= _SNAP_PIXELS:
            self.close_zone()
        elif not corners or away_pixels[-1] > _CLICK_PIXELS:  # a double click adds one corner
            self._session.new_corners += (complex(*self._point_at(pixel)),)
            self._session.announce()

    def _draw_rectangle(self, key: int, pixel: complex) -> None:
        (left, top), (right, bottom) = self._point_at(self._pressed_at), self._point_at(pixel)
        if left != right and top != bottom:
            corners = complex(left, top), complex(right, top), complex(right, bottom), complex(left, bottom)
            self._add_zone(corners, key)

    def _add_zone(self, corners: Sequence[complex], key: int | None = None) -> None:
        if len(corners) < 3:
            raise InputError("a zone needs at least 3 corners")
        key, polygon = key or new_key(), tuple((corner.real, corner.imag) for corner in corners)
        self._put(key, Zone(self._session.draft.without(key).unused_name("zone"), polygon, keepout=True))
        self._session.selected_key = key
        self._session.use("move")


def centre_of(item: Item) -> complex:
    """In the map's frame."""
    return complex(item.corners.mean()) if isinstance(item, Zone) else complex(item.x, item.y)


def _snapped_yaw(pointer: complex) -> float:
    """Aisles and docks mostly lie square to the map, which a hand cannot hit exactly."""
    yaw = cmath.phase(pointer)
    off_eighth = math.remainder(yaw, math.tau / 8)
    return (round(yaw - off_eighth, 4) if abs(off_eighth) < _SNAP_RADIANS else round(yaw, 2)) + 0.0
