"""Zones, stations and stops, with the grips that move them."""

from __future__ import annotations

import cmath
import itertools
from collections.abc import Sequence

import numpy as np

from planner.base.arrays import Points
from planner.drawing import zone_kind
from planner.maps.site_parts import Station, Zone
from planner.viewer.draft import Draft
from planner.viewer.gestures import Grip, centre_of
from planner.viewer.overlay.shapes import Shape, arrowheads, circle, gripped, heading_handle, label, lines
from planner.viewer.viewport import Viewport

_MOST_NAMED = 60  # more names would hide the map
_LONGEST_NAME = 30
_LETTER_PIXELS = 6
_SQUARE = np.array([1 + 1j, -1 + 1j, -1 - 1j, 1 - 1j])
_DIAMOND = np.array([1, 1j, -1, -1j])


def site_shapes(zones: dict[int, Zone], stations: dict[int, Station], viewport: Viewport) -> list[Shape]:
    outlines = {key: viewport.to_pixels(zone.corners) for key, zone in zones.items()}
    places = {key: viewport.to_pixels(centre_of(station)) for key, station in stations.items()}
    outlines = {key: pixels for key, pixels in outlines.items() if _may_be_seen(pixels, viewport)}
    places = {key: pixel for key, pixel in places.items() if _may_be_seen(np.array([pixel]), viewport)}
    shapes = []
    # Smaller zones lie on top, where they can be clicked.
    for key, pixels in sorted(outlines.items(), key=lambda entry: -np.ptp(entry[1].real) * np.ptp(entry[1].imag)):
        shapes += _zone(key, zones[key], pixels)
    for key, pixel in places.items():
        shapes += _station(key, stations[key], pixel, viewport)
    if len(outlines) <= _MOST_NAMED:
        shapes += [shape for key, pixels in outlines.items() for shape in _zone_name(zones[key], pixels)]
    if len(places) <= _MOST_NAMED:
        shapes += [label("name centred", pixel + 24j, _short(stations[key].name)) for key, pixel in places.items()]
    return shapes


def grip_shapes(draft: Draft, selected_key: int | None, viewport: Viewport) -> list[Shape]:
    """The stops, and above them the handles of the station or zone that is selected."""
    shapes: list[Shape] = []
    for key, mark in stop_marks(draft).items():
        stop = draft.stops[key]
        pixel = viewport.to_pixels(centre_of(stop))
        shapes[:0] = heading_handle(stop.role, pixel, stop.yaw, key)  # below every marker, so that it hides none
        shapes += [circle("halo", pixel, 15)] * (key == selected_key)
        shapes += [gripped(circle(f"{stop.role} stop", pixel, 11), Grip("body", key)), label("mark", pixel, mark)]
    if selected_key and (part := draft.parts.get(selected_key)):
        pixel = viewport.to_pixels(centre_of(part))
        if isinstance(part, Zone):
            return shapes + _zone_handles(selected_key, part, viewport)
        shapes += [*heading_handle("station", pixel, part.yaw, selected_key), circle("halo", pixel, 13)]
        shapes += _station(selected_key, part, pixel, viewport)
    return shapes


def stop_marks(draft: Draft) -> dict[int, str]:
    """`S`, `G`, and for each via point its number."""
    numbers = map(str, itertools.count(1))
    return {key: next(numbers) if stop.role == "via" else stop.role[0].upper() for key, stop in draft.stops.items()}


def new_zone_shapes(corners: Sequence[complex], pointer: complex | None, viewport: Viewport) -> list[Shape]:
    if not corners:
        return []
    pixels = viewport.to_pixels(np.array(corners))
    outline = pixels if pointer is None else np.append(pixels, pointer)
    return [lines("selected", [outline], closed=True), lines("corner", pixels[:, None] + 4 * _SQUARE, closed=True)]


def _may_be_seen(pixels: Points, viewport: Viewport) -> bool:
    x, y = pixels.real, pixels.imag
    return bool(x.max() >= 0 and x.min() <= viewport.size.real and y.max() >= 0 and y.min() <= viewport.size.imag)


def _zone(key: int, zone: Zone, pixels: Points) -> list[Shape]:
    style = (zone_kind(zone) or "no rule").replace(" ", "-")
    shapes = [gripped(lines(f"zone {style}", [pixels], closed=True), Grip("body", key))]
    if zone.direction is not None:
        # Halfway from each side to the middle, which is mostly inside the zone, and clear of a station at its centre.
        places = ((pixels + np.roll(pixels, -1)) / 2 + pixels.mean()) / 2
        heading = cmath.rect(1, zone.direction)
        along = ((places - pixels.mean()) * heading).real
        ends = places[[along.argmin(), along.argmax()]]
        shapes.append(arrowheads("one-way head", ends, np.full(2, heading)))
    return shapes


def _zone_name(zone: Zone, pixels: Points) -> list[Shape]:
    """Inside the top left corner, on as many lines as fit."""
    rules = [f"{zone.max_speed:g} m/s"] if zone.max_speed else []
    rules += [f"cost {zone.cost}"] if zone.cost else []
    corner, letters = pixels[(pixels.real + pixels.imag).argmin()], int(np.ptp(pixels.real) / _LETTER_PIXELS) + 2
    rows = [_short(zone.name, letters), *rules][: int(np.ptp(pixels.imag) / 13)] if letters > 5 else []
    return [label("name", corner + 3 + 12j * number, row) for number, row in enumerate(rows, 1)]


def _short(name: str, most_letters: int = _LONGEST_NAME) -> str:
    most_letters = min(most_letters, _LONGEST_NAME)
    return name if len(name) <= most_letters else name[: most_letters - 1] + "…"


def _station(key: int, station: Station, pixel: complex, viewport: Viewport) -> list[Shape]:
    shapes = []
    if station.yaw is not None:
        heading, along_pixels = cmath.rect(1, station.yaw), np.array([-(station.approach or 0) / viewport.pixel_m, 14])
        ends = pixel + heading.conjugate() * along_pixels
        shapes += [lines("station stem", [ends]), arrowheads("station head", ends[1:], np.array([heading]))]
    return [*shapes, gripped(lines("station head", [pixel + 9 * _DIAMOND], closed=True), Grip("body", key))]


def _zone_handles(key: int, zone: Zone, viewport: Viewport) -> list[Shape]:
    corners = viewport.to_pixels(zone.corners)
    shapes = [lines("selected", [corners], closed=True)]
    for number, (corner, following) in enumerate(zip(corners, np.roll(corners, -1))):
        if abs(following - corner) > 30:
            shapes.append(gripped(circle("side", (corner + following) / 2, 4), Grip("side", key, number)))
        shapes.append(gripped(lines("corner", [corner + 5 * _SQUARE], closed=True), Grip("corner", key, number)))
    if zone.direction is not None:
        shapes += heading_handle("one-way", viewport.to_pixels(centre_of(zone)), zone.direction, key)
    return shapes
