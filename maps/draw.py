"""Draws the sample maps beside this file: `python maps/draw.py`."""

from pathlib import Path

from PIL import Image, ImageDraw

RESOLUTION = 0.05
FREE, UNKNOWN, OCCUPIED = 254, 205, 0


class Floor:
    """A walled floor, drawn in metres from its lower-left corner."""

    def __init__(self, width, height):
        self.image = Image.new("L", (round(width / RESOLUTION), round(height / RESOLUTION)), OCCUPIED)
        self.pen = ImageDraw.Draw(self.image)
        self.box(0.15, 0.15, width - 0.3, height - 0.3, FREE)

    def box(self, x, y, width, height, shade=OCCUPIED):
        self.pen.rectangle(self._pixels(x, y, width, height), shade)

    def disc(self, x, y, radius):
        self.pen.ellipse(self._pixels(x - radius, y - radius, 2 * radius, 2 * radius), OCCUPIED)

    def block(self, x, y, width, height):
        """Something large, as a laser maps it: an outline round space that it never saw."""
        self.box(x, y, width, height)
        self.box(x + 0.1, y + 0.1, width - 0.2, height - 0.2, UNKNOWN)

    def save(self, folder, name):
        self.image.transpose(Image.Transpose.FLIP_TOP_BOTTOM).save(folder / f"{name}.png", optimize=True)
        (folder / f"{name}.yaml").write_text(
            f"image: {name}.png\nresolution: {RESOLUTION}\norigin: [0.0, 0.0, 0.0]\n"
            "negate: 0\noccupied_thresh: 0.65\nfree_thresh: 0.196\n"
        )

    @staticmethod
    def _pixels(x, y, width, height):
        left, bottom, right, top = (round(edge / RESOLUTION) for edge in (x, y, x + width, y + height))
        return left, bottom, right - 1, top - 1


def office():
    """Seven rooms along a corridor, and a store whose door is 0.40 m wide."""
    floor = Floor(20, 12)
    for y, walls, doors in (4.65, (5.5, 11, 16.5), (3.6, 6.4, 12, 18)), (7.2, (6, 13), (1.2, 8.8, 13.8)):
        floor.box(0, y, 20, 0.15)
        for x in walls:
            floor.box(x, 0 if y < 6 else y, 0.15, 4.7)
        for x in doors:
            floor.box(x, y, 0.4 if x == 18 else 1.3, 0.15, FREE)
    floor.box(6, 9.9, 0.15, 1.3, FREE)
    floor.box(11, 1, 0.15, 1.3, FREE)
    for desk in (3.7, 0.15, 1.8, 0.8), (0.15, 3.8, 2, 0.85), (7.6, 1.7, 2, 1.2), (2.6, 9, 1.8, 1), (7.6, 9.2, 4, 1.1):
        floor.block(*desk)
    floor.block(13.5, 0.15, 3, 2.4)
    floor.block(16.4, 7.35, 3.45, 0.8)
    for x, y, radius in (14.9, 10.4, 0.55), (4.9, 2.2, 0.2), (7.6, 6.9, 0.2), (19.3, 6, 0.3), (0.7, 11.3, 0.3):
        floor.disc(x, y, radius)
    return floor


def warehouse():
    """Two banks of racks with aisles 2 m wide, and a loading bay with pallets."""
    floor = Floor(40, 25)
    for aisle in range(7):
        for x in 10, 24.5:
            floor.block(x, 2.3 + 3.2 * aisle, 12, 1.2)
    for x, y in (4.5, 5), (6, 5), (4.5, 6.5), (2, 11), (5.5, 14), (5.5, 15.5), (15, 10), (30, 16.6):
        floor.box(x, y, 1.2, 0.8)
    floor.block(0.15, 20, 5, 4.85)
    for y in 4, 10, 16, 22:
        floor.disc(8, y, 0.2)
    return floor


if __name__ == "__main__":
    for draw in office, warehouse:
        draw().save(Path(__file__).parent, draw.__name__)
