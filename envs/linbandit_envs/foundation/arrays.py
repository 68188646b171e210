"""Array types. Those with a number say how many axes compiled code may expect."""

from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]

Floats1 = Annotated[Floats, np.dtype(np.float64), 1]
Floats2 = Annotated[Floats, np.dtype(np.float64), 2]
Floats3 = Annotated[Floats, np.dtype(np.float64), 3]
Floats4 = Annotated[Floats, np.dtype(np.float64), 4]
Ints1 = Annotated[Ints, np.dtype(np.int64), 1]
Ints2 = Annotated[Ints, np.dtype(np.int64), 2]
Ints3 = Annotated[Ints, np.dtype(np.int64), 3]
Ints4 = Annotated[Ints, np.dtype(np.int64), 4]


def record(floats: str, ints: str = "") -> np.dtype[Any]:
    """The type of a record of named numbers. Annotate an array of them as Annotated[Any, that type, axes]."""
    return np.dtype([(name, kind) for kind, names in (("f8", floats), ("i8", ints)) for name in names.split()])


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    view = array.view()
    view.setflags(write=False)
    return view
