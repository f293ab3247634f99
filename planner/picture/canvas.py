"""A costmap on axes in metres, ready to be drawn on and saved."""

from __future__ import annotations

import math
import textwrap
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Affine2D
from numpy.typing import NDArray
from PIL import Image

from planner.base.arrays import Bytes, Points, Window, shrunk
from planner.base.files import StrPath, replacing
from planner.costmap.costs import INSCRIBED, LETHAL, MOST_COSTLY, NO_INFORMATION, Costmap
from planner.maps.occupancy import UNKNOWN

_DPI = 110
_WIDTH, _MOST_HEIGHT = 1320, 1000
_LEFT, _RIGHT, _BELOW, _ABOVE = 90, 30, 104, 64
"""The picture's width, the greatest height of its axes, and the margins round them, in pixels."""

_CHART, _CHART_GAP, _CHART_LABELS = 110, 14, 46  # pixels

_COSTLY, _TOO_CLOSE, _UNKNOWN, _WALL = "#f3d9a8", "#e6bd85", "#cfd3d8", "#23272e"
# A wall must outrank unknown space when cells are merged into one pixel.
_RANKS = np.array([*range(INSCRIBED + 1), NO_INFORMATION, LETHAL], np.uint8)


def _rgb(colour: str) -> NDArray[np.float64]:
    return np.array([255 * share for share in to_rgb(colour)])


class Canvas:
    """Shows the known part of the map and all of `places`; with `zoom`, only their surroundings on a large map.

    `charts` are empty axes under the map, which share their x axis.
    """

    def __init__(self, costmap: Costmap, places: Points, *, zoom: bool = False, charts: int = 0) -> None:
        self._map, self._chart_count = costmap.map, charts
        self._legend: list[Any] = []
        self._window = bottom, top, left, right = _window(costmap, places, zoom)
        corners = self._map.to_map(np.array([left, right]) + 1j * np.array([[bottom], [top]]))
        self._make_axes(np.append(corners, places))
        self._step = max(1, math.ceil(self.pixel_m / self._map.resolution - 1e-6))
        ranks = shrunk(_RANKS[costmap.costs[bottom:top, left:right]], self._step)
        palette = np.full((256, 4), 255, np.uint8)
        palette[: MOST_COSTLY + 1, :3] = np.linspace(_rgb("white"), _rgb(_COSTLY), MOST_COSTLY + 1)
        palette[_RANKS[[INSCRIBED, NO_INFORMATION, LETHAL]], :3] = [_rgb(_TOO_CLOSE), _rgb(_UNKNOWN), _rgb(_WALL)]
        self._pixels: Bytes = palette.take(ranks, axis=0)
        self._is_wall = ranks == _RANKS[LETHAL]
        self._cell_colours = {"occupied": _WALL, "too close": _TOO_CLOSE, "costly": _COSTLY}
        if (ranks == _RANKS[NO_INFORMATION]).any():
            self._cell_colours["unknown"] = _UNKNOWN

    def _make_axes(self, seen: Points) -> None:
        low, high = complex(seen.real.min(), seen.imag.min()), complex(seen.real.max(), seen.imag.max())
        margin_m = 0.015 * abs(high - low) * (1 + 1j)
        low, high = low - margin_m, high + margin_m
        size_m = high - low
        self.pixel_m = max(size_m.real / (_WIDTH - _LEFT - _RIGHT), size_m.imag / _MOST_HEIGHT)
        self.span_m = max(size_m.real, size_m.imag)
        width, height = size_m.real / self.pixel_m, size_m.imag / self.pixel_m
        below = _BELOW + (self._chart_count * (_CHART + _CHART_GAP) + _CHART_LABELS if self._chart_count else 0)
        whole_height = math.ceil(height) + below + _ABOVE
        self._figure = Figure((_WIDTH / _DPI, whole_height / _DPI), _DPI)
        left = (_WIDTH + _LEFT - _RIGHT - width) / 2
        box = left / _WIDTH, below / whole_height, width / _WIDTH, height / whole_height
        self.axes = axes = self._figure.add_axes(box, xlim=(low.real, high.real), ylim=(low.imag, high.imag))
        axes.set(xlabel="x (m)", ylabel="y (m)", facecolor="#f1f2f4", autoscale_on=False)
        axes.ticklabel_format(useOffset=False, style="plain")
        label_pixels = 40 + 10 * len(f"{max(abs(low.real), abs(high.real)):.0f}")
        for axis, ticks in (axes.xaxis, width / label_pixels), (axes.yaxis, height / 60):
            axis.set_major_locator(MaxNLocator(max(int(ticks), 1), steps=[1, 2, 5, 10]))
        axes.tick_params(labelsize=9)
        self.charts: list[Axes] = []
        for row in reversed(range(self._chart_count)):
            bottom = (_BELOW + row * (_CHART + _CHART_GAP)) / whole_height
            box = _LEFT / _WIDTH, bottom, 1 - (_LEFT + _RIGHT) / _WIDTH, _CHART / whole_height
            self.charts.append(self._figure.add_axes(box, sharex=self.charts[0] if self.charts else None))
            self.charts[-1].tick_params(labelsize=9, labelbottom=row == 0)
            self.charts[-1].grid(alpha=0.3, linewidth=0.6)

    def tint(self, numbers: NDArray[Any], colours: Sequence[str], label: str = "") -> None:
        """Tints each cell whose number is 1 or more with that colour of the list, or with the last."""
        bottom, top, left, right = self._window
        merged = shrunk(numbers[bottom:top, left:right], self._step).astype(np.int32)
        chosen = (merged > 0) & ~self._is_wall
        tints = np.array([(*_rgb(colour), 255) for colour in colours], np.uint8)
        self._pixels[chosen] = self._pixels[chosen] // 2 + tints.take(merged[chosen] - 1, axis=0, mode="clip") // 2
        if label:
            self.add_to_legend(Patch(color=colours[0], alpha=0.5, linewidth=0, label=label))

    def add_to_legend(self, *artists: Any) -> None:
        self._legend += artists

    def save(self, path: StrPath, title: str) -> None:
        picture = self.render(title)
        with replacing(path) as draft:
            picture.save(draft, "PNG", compress_level=2)

    def to_pixels(self, map_points: Points) -> Points:
        """From the picture's top left, with y downwards."""
        x, y = self.axes.transData.transform(np.column_stack([map_points.real.ravel(), map_points.imag.ravel()])).T
        return np.asarray(x + 1j * (self._figure.bbox.height - y)).reshape(map_points.shape)

    def render(self, title: str) -> Image.Image:
        bottom, _, left, _ = self._window
        corner = self._map.to_map(complex(left, bottom))
        placed = Affine2D().scale(self._step * self._map.resolution).rotate(self._map.origin[2])
        rows, columns = self._pixels.shape[:2]
        self.axes.imshow(
            self._pixels,
            origin="lower",
            extent=(0, columns, 0, rows),
            transform=placed.translate(corner.real, corner.imag) + self.axes.transData,
            interpolation="nearest",
            aspect="auto",
        )
        title = "".join(filter(str.isprintable, f"{self._map.name}: {title}".removeprefix(": ")))
        middle = 1 - _ABOVE / 2 / self._figure.bbox.height
        lines = textwrap.fill(title, 130, max_lines=2)
        self._figure.text(0.5, middle, lines, ha="center", va="center", size=11, parse_math=False)
        handles = self._legend + [Patch(color=colour, label=label) for label, colour in self._cell_colours.items()]
        columns = len(handles) if len(handles) <= 10 else math.ceil(len(handles) / 2)
        self._figure.legend(handles=handles, loc="lower center", ncols=columns, frameon=False, fontsize=9)
        renderer: Any = FigureCanvasAgg(self._figure)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")  # in the map's name
            renderer.draw()
        return Image.fromarray(np.asarray(renderer.buffer_rgba())).convert("RGB")


def _window(costmap: Costmap, places: Points, zoom: bool) -> Window:
    """The cells worth showing."""
    occupancy = costmap.map
    rows, columns = occupancy.data.shape
    cells = occupancy.to_cells(places)
    known = occupancy.data != UNKNOWN
    y = np.append(np.flatnonzero(known.any(axis=1)), cells.imag.clip(0, rows - 1))
    x = np.append(np.flatnonzero(known.any(axis=0)), cells.real.clip(0, columns - 1))
    if not known.any():
        return costmap.whole
    border = 2
    if zoom:
        extent = max(np.ptp(cells.real), np.ptp(cells.imag), 4 * costmap.horizon)
        if 4 * extent < max(np.ptp(x), np.ptp(y)):
            x, y, border = x[-len(cells) :], y[-len(cells) :], int(extent / 2)
    return costmap.grown((int(y.min()), int(y.max()) + 1, int(x.min()), int(x.max()) + 1), border)
