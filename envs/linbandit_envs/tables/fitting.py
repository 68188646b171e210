"""From a table's features to a linear model."""

from typing import Any

import numpy as np

from linbandit_envs.foundation.arrays import Floats

FIT_CHUNK = 2**19  # entries


def standardised(features: Floats, kept: Any = slice(None)) -> Floats:
    """An intercept, and the `kept` features with mean 0 and variance 1. One that never varies becomes 0."""
    indices = np.arange(features.shape[1])[kept]
    rows = np.ones((len(features), 1 + len(indices)))
    for place, index in enumerate(indices, 1):
        centred = features[:, index] - features[:, index].mean()
        rows[:, place] = centred / centred.std() if np.ptp(centred) else 0.0
    return rows


def least_squares(rows: Floats, targets: Any) -> Floats:
    """(features, columns of `targets`), by a QR decomposition taken in chunks, which spares a copy of the table."""
    d = rows.shape[1]
    step, triangle = max(4 * d, FIT_CHUNK // d), np.empty((0, d + targets.shape[1]))
    for start in range(0, len(rows), step):
        chunk = np.column_stack([rows[start : start + step], targets[start : start + step]])
        triangle = np.asarray(np.linalg.qr(np.vstack([triangle, chunk]), mode="r"))
    return np.asarray(np.linalg.lstsq(triangle[:, :d], triangle[:, d:], rcond=1e-10)[0], np.float64)
