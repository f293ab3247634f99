"""The map on the page."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any
from urllib.parse import urlencode

from nicegui import events, ui

from planner.maps.site_parts import Station, Zone
from planner.viewer.backdrop import cutout_for
from planner.viewer.draft import of_kind
from planner.viewer.gestures import Gestures, Grip
from planner.viewer.overlay.items import grip_shapes, new_zone_shapes, site_shapes
from planner.viewer.overlay.plan import result_shapes, robot_shapes
from planner.viewer.overlay.ruler import ruler_shapes
from planner.viewer.session import Session, Subject
from planner.viewer.viewport import Viewport

_LAYERS = ("site", "answer", "grips", "new-zone", "robot", "ruler")
_ZOOM_A_SCROLLED_PIXEL = 0.003
_MOST_SCROLLED_PIXELS = 2_000
_MOST_UNPAINTED_FRAMES = 2
ON_THE_MAP = Subject("The edit on the map")


class MapPane(ui.element, component="map_pane.js"):
    def __init__(self, session: Session, redraw: Callable[[], None]) -> None:
        super().__init__()
        self._session, self._redraw = session, redraw
        self.gestures = Gestures(session, session.last_viewport or Viewport(0j, 1, 0j))
        self._is_measured, self._unpainted_frames = False, 0
        self._pointer: complex | None = None
        self._drawn_from: dict[str, tuple[Any, ...]] = {}
        self.props["layers"] = _LAYERS
        self.classes("map").on("resized", self._resize).on("mouse", self._on_mouse).on("painted", self._count_painted)
        self.client.on_connect(self._resume)

    @property
    def is_behind(self) -> bool:
        """A slow browser skips frames, because a queue of them would trail ever farther behind the mouse."""
        return self._unpainted_frames >= _MOST_UNPAINTED_FRAMES

    def fit(self) -> None:
        self._look(Viewport.fitting(self._session.map, self.gestures.viewport.size))

    def zoom(self, factor: float, pixel: complex | None = None) -> None:
        viewport = self.gestures.viewport
        self._look(viewport.zoomed(factor, viewport.size / 2 if pixel is None else pixel, self._session.map))

    def bring_into_view(self, map_point: complex) -> None:
        viewport = self.gestures.viewport
        if not viewport.sees(viewport.to_pixels(map_point), 0):
            self._look(viewport.panned(map_point, viewport.size / 2))

    def refresh(self, played_seconds: float | None) -> None:
        """Sends the layers whose inputs have changed."""
        if not self._is_measured:
            return
        session, draft, result = self._session, self._session.draft, self._session.planning.result
        layers: dict[str, tuple[Any, ...]] = {
            "backdrop": (self._backdrop, result.setup.version, session.shows_costs, session.region_shown),
            "site": (site_shapes, of_kind(draft.items, Zone), of_kind(draft.items, Station)),
            "answer": (result_shapes, result),
            "grips": (grip_shapes, draft, session.selected_key),
            "new-zone": (new_zone_shapes, session.new_corners, self._pointer if session.new_corners else None),
            "robot": (robot_shapes, result.plan, played_seconds),
            "ruler": (ruler_shapes, self._pointer),
        }
        changed = {}
        for layer, (draw, *inputs) in layers.items():
            if self._drawn_from.get(layer) != (drawn_from := (*inputs, self.gestures.viewport)):
                self._drawn_from[layer], changed[layer] = drawn_from, draw(*drawn_from)
        if changed:
            self._unpainted_frames += 1
            self.run_method("show", changed)

    def _resume(self) -> None:
        """Reports may have been lost with the connection: of a frame that was painted, or of how a drag ended."""
        self.gestures.cancel()
        self._count_painted()

    def _count_painted(self) -> None:
        self._unpainted_frames = max(self._unpainted_frames - 1, 0)
        self._redraw()

    def _backdrop(self, version: int, shows_costs: bool, region: int, viewport: Viewport) -> dict[str, Any]:
        occupancy, picture = self._session.map, None
        if cutout := cutout_for(occupancy, viewport):
            query = urlencode({**cutout._asdict(), "costs": shows_costs, "region": region, "version": version})
            picture = {**cutout._asdict(), "url": f"backdrop.png?{query}"}
        corner, side = viewport.to_pixels(occupancy.corner), occupancy.cell_side.conjugate() / viewport.pixel_m
        return {"picture": picture, "corner": (corner.real, corner.imag), "side": (side.real, side.imag)}

    def _look(self, viewport: Viewport) -> None:
        self.gestures.viewport = self._session.last_viewport = viewport
        self._redraw()

    def _resize(self, event: events.GenericEventArguments) -> None:
        if min(event.args) > 0:
            self._is_measured = True
            self._look(self.gestures.viewport._replace(size=complex(*event.args)))
            if self.gestures.viewport.is_fitted:
                self.fit()

    def _on_mouse(self, event: events.GenericEventArguments) -> None:
        if not self._is_measured:
            return
        kind, pixel, parts = event.args["kind"], complex(*event.args["pixel"]), event.args.get("grip", "").split()
        grip = Grip(parts[0], *map(int, parts[1:])) if parts else None
        self._pointer = None if kind == "leave" else pixel
        edits: dict[str, Callable[[], None]] = {
            "press": lambda: self.gestures.press(pixel, grip, only_pans=event.args["button"] != 0),
            "release": self.gestures.release,
            "double": lambda: self.gestures.double_click(grip),
        }
        if kind in edits:
            self._session.attempt(ON_THE_MAP, edits[kind])
        elif kind == "move":
            self.gestures.move(pixel)
        elif kind == "wheel":
            self.zoom(_zoom_factor(event.args["scrolled"]), pixel)
        self._look(self.gestures.viewport)


def _zoom_factor(scrolled_pixels: float) -> float:
    return math.exp(-_ZOOM_A_SCROLLED_PIXEL * min(max(scrolled_pixels, -_MOST_SCROLLED_PIXELS), _MOST_SCROLLED_PIXELS))
