"""An agent's runs come in pieces, which are kept as files and joined into arrays."""

import zipfile
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from linbandit.runner.player import Piece
from linbandit.storage.files import atomic
from linbandit_envs.foundation.errors import InputError


class Joined:
    """The first `runs` runs of one agent, as far as they have come. Pieces may overlap, and then agree.

    Without `curves`, only each curve's last value is kept.
    """

    def __init__(self, runs: int, curves: bool = True) -> None:
        self.runs, self.curves = runs, curves
        self.arrays: Piece = {}
        self._spans: list[range] = []

    def add(self, span: range, piece: Piece) -> None:
        for name, array in piece.items():
            kept = array if self.curves or array.ndim < 2 or name == "noise" else array[:, -1:]
            if name not in self.arrays:
                self.arrays[name] = np.empty((self.runs, *kept.shape[1:]), kept.dtype)
            self.arrays[name][span.start : span.stop] = kept[: self.runs - span.start]
        self._spans.append(span)

    def read(self, folder: Path) -> "Joined":
        for span, path in piece_files(folder, self.runs):
            self.add(span, read_piece(path, span))
        return self

    def gaps(self) -> list[range]:
        return missing(self._spans, self.runs)


def missing(spans: Iterable[range], runs: int) -> list[range]:
    gaps, done = [], 0
    for span in [*sorted(spans, key=lambda span: span.start), range(runs, runs)]:
        gaps.append(range(done, min(span.start, runs)))
        done = max(done, span.stop)
    return [gap for gap in gaps if gap]


def piece_files(folder: Path, runs: float = np.inf) -> list[tuple[range, Path]]:
    """Those that hold some of the first `runs` runs, in order."""
    files = [path for path in folder.glob("runs-*-*.npz") if path.stem[5:].replace("-", "", 1).isdecimal()]
    found = [(range(*map(int, path.stem.split("-")[1:])), path) for path in files]
    return sorted(
        (entry for entry in found if entry[0].start < runs), key=lambda entry: (entry[0].start, entry[0].stop)
    )


def write_piece(folder: Path, span: range, piece: Piece) -> None:
    with atomic(folder / f"runs-{span.start}-{span.stop}.npz") as file:
        np.savez(file, **piece)


def read_piece(path: Path, span: range) -> Piece:
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
            piece = dict(archive)
        if len(piece["regret"]) == len(span):
            return piece
    except (zipfile.BadZipFile, ValueError, EOFError, KeyError):
        pass
    raise InputError(f"{path} is damaged: delete it, and run the same command again to restore it")
