"""Names for the array types in signatures."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    FloatArray = NDArray[np.floating[Any]]
    IntArray = NDArray[np.integer[Any]]
else:  # before NumPy 1.22, a scalar type takes no subscript at run time
    FloatArray = NDArray[np.floating]
    IntArray = NDArray[np.integer]
BoolArray = NDArray[np.bool_]
