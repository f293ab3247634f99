"""Names for the kinds of array that the stages pass one another."""

import numpy as np
from numpy.typing import NDArray

Bools = NDArray[np.bool_]
Bytes = NDArray[np.uint8]
Int8s = NDArray[np.int8]
Shorts = NDArray[np.uint16]
Ints = NDArray[np.int32]
Longs = NDArray[np.int64]
Floats = NDArray[np.float64]
Points = NDArray[np.complex128]
"""x + iy. A product with `exp(i * yaw)` is a rotation, and `abs` a length."""

Window = tuple[int, int, int, int]
"""First row, end row, first column and end column; the ends are excluded."""
