"""Aliases for NumPy array types. They fix the dtype; docstrings give the shape."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[Any]
# Vectors, one in each row, or a single vector.
type Matrix = NDArray[np.float32]
type Floats = NDArray[np.float64]
# Exact counts and weights.
type Integers = NDArray[np.int64]
# Row, column or word indices, of any integer dtype.
type Indices = NDArray[np.integer]
# Indices where the dtype matters, as in a CSR matrix or a compiled kernel.
type Indices32 = NDArray[np.int32]
type Mask = NDArray[np.bool_]
type Hashes = NDArray[np.uint64]
