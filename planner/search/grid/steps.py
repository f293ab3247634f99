"""The eight steps from a cell, the byte that says which of them it allows, and their cost over open floor."""

from planner.base.jit import inlined

# Directions count anticlockwise from east, so the odd ones are diagonal. Bit k of a cell's moves allows direction k.
COLUMN_STEPS = (1, 1, 0, -1, -1, -1, 0, 1)
ROW_STEPS = (0, 1, 1, 1, 0, -1, -1, -1)
# No diagonal is allowed without the two steps beside it, which leaves these patterns free to mean:
UNIFORM = 0b10101010
"""All eight neighbours are open and cost the same as this cell."""
GENTLE = 0b10001000
"""All eight are open and cost so nearly the same that no cheapest path turns by a right angle here."""
ALONE = 0b00000010
"""This cell is open, and none of its neighbours is. A blocked cell's moves are 0."""
UNPRUNED = 0b00100000
"""On a one-way zone's border: try every step that is not barred, from whichever direction the cell was entered."""


@inlined
def octile_distance(straight: int, diagonal: int, rows: int, columns: int) -> int:
    """The cost of moving by so many rows and columns, from the costs of a straight and a diagonal step."""
    along, across = abs(rows), abs(columns)
    return straight * max(along, across) + (diagonal - straight) * min(along, across)
