"""The eight steps from a cell, and the byte that says which of them it allows."""

# Directions count anticlockwise from east, so the odd ones are diagonal. Bit k of a cell's moves allows direction k.
COLUMN_STEPS = (1, 1, 0, -1, -1, -1, 0, 1)
ROW_STEPS = (0, 1, 1, 1, 0, -1, -1, -1)
# No diagonal is allowed without the two steps beside it, which leaves these patterns free to mean:
UNIFORM = 0b10101010
"""All eight neighbours are open and cost the same as this cell."""
GENTLE = 0b10001000
"""All eight are open and cost so nearly the same that no cheapest way turns by a right angle here."""
ALONE = 0b00000010
"""This cell is open, and none of its neighbours is. A blocked cell's moves are 0."""
UNPRUNED = 0b00100000
"""On a one-way zone's border: try every step that is not barred, whichever way the cell was entered."""
