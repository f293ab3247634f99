"""A map as the physical world: what a laser sees of it, and how near a robot came to it. It uses no planner code."""

import numpy as np
import shapely
import yaml
from PIL import Image


class Floor:
    """The black cells of a map or mask with its origin at zero, and `boxes` on it that the map does not show."""

    def __init__(self, path):
        header = yaml.safe_load(path.read_text())
        assert not any(header["origin"])
        self.resolution = header["resolution"]
        self.solid = np.flipud(np.asarray(Image.open(path.parent / header["image"]))) == 0
        y, x = np.array(np.nonzero(self.solid)) * self.resolution
        self.walls = shapely.union_all(shapely.box(x, y, x + self.resolution, y + self.resolution))
        self.put([])

    def put(self, boxes, pallets=()):
        """Each is (left, bottom, right, top). They replace the last ones. The laser passes over a pallet."""
        cells = self.solid.copy()
        for box in boxes:
            left, bottom, right, top = (round(edge / self.resolution) for edge in box)
            cells[bottom:top, left:right] = True
        self.boxes, self.pallets, self._cells = boxes, pallets, np.pad(cells, 1)

    def ranges(self, x, y, angles, reach):
        """To within half a cell, and infinite for a beam that meets nothing."""
        steps = np.arange(0, reach / self.resolution, 0.5, dtype=np.float32)
        height, width = self._cells.shape
        rows = np.outer(np.sin(angles, dtype=np.float32), steps) + np.float32(y / self.resolution + 1)
        columns = np.outer(np.cos(angles, dtype=np.float32), steps) + np.float32(x / self.resolution + 1)
        hits = self._cells[rows.astype(np.int32).clip(0, height - 1), columns.astype(np.int32).clip(0, width - 1)]
        return np.where(hits.any(axis=1), steps[hits.argmax(axis=1)] * self.resolution, np.inf)

    def distance(self, points):
        """From the line through these points to the nearest wall or box."""
        return self._distance(shapely.LineString(points))

    def gap(self, outline, trace):
        """From a body, at each sample of a trace, to the nearest thing. It is 0 for contact."""
        corners = shapely.get_coordinates(outline) @ (1, 1j)
        placed = np.array([complex(at.x, at.y) + corners * np.exp(1j * at.yaw) for at in trace])
        return self._distance(shapely.union_all(shapely.polygons(np.stack([placed.real, placed.imag], axis=-1))))

    def _distance(self, shape):
        things = [self.walls, *(shapely.box(*box) for box in (*self.boxes, *self.pallets))]
        return min(shape.distance(thing) for thing in things)
