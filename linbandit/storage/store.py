"""A results folder. See docs/format.md."""

import os
import zipfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from linbandit.analysis.results import Results
from linbandit.runner.loop import RECORD_PREFIX, Piece
from linbandit.storage.files import atomic, read_json, slug, write_json
from linbandit.storage.fingerprint import fingerprint
from linbandit_envs.foundation.errors import InputError

REPORT_FILES = ("summary.csv", "curves.csv", "regret.png")
# The entries of settings.json that decide the numbers, and what to call each in a message.
IDENTITY = {
    "environment_digest": "environment (its keywords, data or source)",
    "told": "assumptions",
    "horizon": "horizon",
    "seed": "seed",
    "coverage": "coverage",
    "record_digest": "record functions",
    "code_digest": "version of linbandit or NumPy",
}
Pieces = dict[range, Piece]


def identity(settings: Mapping[str, Any]) -> str:
    return fingerprint([settings[key] for key in IDENTITY])


class Store:
    """Nothing is written until the first piece is finished, so a failed first try leaves no claim on the folder."""

    def __init__(self, folder: Path, settings: dict[str, Any], agents: dict[str, dict[str, Any]]) -> None:
        self.folder, self.settings, self.agents = folder, settings, agents
        self.folders = {
            label: folder / "agents" / f"{slug(label)}-{fingerprint([identity(settings), label, about['digest']])}"
            for label, about in agents.items()
        }
        self._check()
        self._first_position = 1 + max((about["position"] for _, about in _stored_agents(folder)), default=-1)

    def pieces(self, label: str, runs: int) -> Pieces:
        return _read_pieces(self.folders[label], runs)

    def add(self, label: str, runs: range, piece: Piece) -> None:
        folder = self.folders[label]
        if not (folder / "agent.json").exists():
            self._check()  # another command may have claimed the folder meanwhile
            if not (self.folder / "settings.json").exists():
                write_json(self.folder / "settings.json", self.settings)
            position = self._first_position + list(self.agents).index(label)
            write_json(folder / "agent.json", self.agents[label] | {"label": label, "position": position, "runs": 0})
        with atomic(folder / f"runs-{runs.start}-{runs.stop}.npz") as file:
            np.savez(file, **piece)

    def finish(self, runs: int) -> None:
        for folder in self.folders.values():
            about = read_json(folder / "agent.json")
            if about["runs"] < runs:
                write_json(folder / "agent.json", about | {"runs": runs})

    def _check(self) -> None:
        folder = self.folder
        existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
        if not existing.is_dir() or not os.access(existing, os.W_OK):
            raise InputError(f"cannot store results in {folder}: {existing} is not a folder that can be written to")
        if not (folder / "settings.json").exists():
            taken = [name for name in (*REPORT_FILES, "sweep.json") if (folder / name).exists()]
            if taken:
                raise InputError(f"{folder} already holds a {taken[0]} that is not from this comparison")
            return
        old, new = read_json(folder / "settings.json"), self.settings
        differences = [
            f"{name} {old[key]}, not {new[key]}" if key in ("horizon", "seed", "coverage") else f"another {name}"
            for key, name in IDENTITY.items()
            if old[key] != new[key]
        ]
        if old["delta"] and new["delta"] and old["delta"] != new["delta"]:
            differences.append(f"delta {old['delta']}, not {new['delta']}")
        differences = differences or [
            f"another agent called {about['label']!r} (its parameters or source differ)"
            for path, about in _stored_agents(folder)
            if self.folders.get(about["label"], path) != path
        ]
        if differences:
            raise InputError(f"{folder} holds results for other settings: {'; '.join(differences)}. Use another folder")


def borrow(root: Path, borrowers: Iterable[tuple[Store, int]]) -> None:
    """Copy into each store those of its first runs that other folders under `root` have already computed."""
    lenders: dict[str, list[Path]] = {}
    for folder in [*root.glob("*/agents/*"), *root.glob("*/*/agents/*")]:
        lenders.setdefault(folder.name, []).append(folder)
    for store, runs in borrowers:
        for label, own in store.folders.items():
            for span, path in (found for other in lenders.get(own.name, []) for found in _piece_files(other, runs)):
                if not (own / path.name).exists():
                    store.add(label, span, _read_piece(path, span))


def load(folder: str | os.PathLike[str]) -> Results:
    """Every finished comparison that `out=` or `--out` stored in `folder`."""
    folder = Path(folder)
    if not (folder / "settings.json").exists():
        if (folder / "sweep.json").exists():
            raise InputError(f"{folder} holds a sweep: open it with load_sweep")
        inside = sorted(path.parent for path in folder.glob("*/settings.json"))
        if len(inside) == 1:
            return load(inside[0])
        choices = f"; choose one of {', '.join(map(str, inside))}" if inside else ""
        raise InputError(f"{folder} is not a results folder{choices}")
    settings = read_json(folder / "settings.json")
    finished = [(path, about) for path, about in _stored_agents(folder) if about["runs"]]
    if not finished:
        raise InputError(f"the comparison in {folder} is unfinished: run the same command again to resume it")
    arrays = {}
    for path, about in finished:
        pieces = _read_pieces(path, about["runs"])
        if missing(pieces, about["runs"]):
            raise InputError(f"{path} lacks some runs: run the same command again to restore them")
        arrays[about["label"]] = join(pieces, about["runs"])
    return assemble(settings, {about["label"]: about for _, about in finished}, arrays)


def missing(spans: Iterable[range], runs: int) -> list[range]:
    gaps, done = [], 0
    for span in [*sorted(spans, key=lambda span: span.start), range(runs, runs)]:
        gaps.append(range(done, min(span.start, runs)))
        done = max(done, span.stop)
    return [gap for gap in gaps if gap]


def join(pieces: Pieces, runs: int) -> Piece:
    """The first `runs` runs. Pieces may overlap, since run i is the same in each."""
    joined: Piece = {}
    for span, piece in pieces.items():
        for name, array in piece.items():
            if name not in joined:
                joined[name] = np.empty((runs, *array.shape[1:]), array.dtype)
            joined[name][span.start : span.stop] = array[: runs - span.start]
    return joined


def assemble(settings: dict[str, Any], agents: dict[str, dict[str, Any]], arrays: dict[str, Piece]) -> Results:
    def by_agent(name: str) -> dict[str, Any]:
        return {label: piece.get(name) for label, piece in arrays.items()}

    return Results(
        settings=settings,
        agents={label: {key: agents[label][key] for key in Results.ABOUT} for label in arrays},
        rounds=np.array(settings["rounds"], np.int64),
        regret=by_agent("regret"),
        simple_regret=by_agent("simple_regret"),
        width=by_agent("width"),
        first_escape=by_agent("first_escape"),
        seconds={label: float(seconds.sum()) for label, seconds in by_agent("seconds").items()},
        records={name: by_agent(RECORD_PREFIX + name) for name in settings["records"]},
    )


def _stored_agents(folder: Path) -> list[tuple[Path, dict[str, Any]]]:
    found = [(path.parent, read_json(path)) for path in folder.glob("agents/*/agent.json")]
    return sorted(found, key=lambda entry: (entry[1]["position"], entry[0]))


def _piece_files(folder: Path, runs: int) -> list[tuple[range, Path]]:
    files = [path for path in sorted(folder.glob("runs-*-*.npz")) if path.stem[5:].replace("-", "", 1).isdecimal()]
    spans = [range(*map(int, path.stem.split("-")[1:])) for path in files]
    return [(span, path) for span, path in zip(spans, files, strict=True) if span.start < runs]


def _read_pieces(folder: Path, runs: int) -> Pieces:
    return {span: _read_piece(path, span) for span, path in _piece_files(folder, runs)}


def _read_piece(path: Path, span: range) -> Piece:
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
            piece = dict(archive)
        if len(piece["regret"]) == len(span):
            return piece
    except (zipfile.BadZipFile, ValueError, EOFError, KeyError):
        pass
    raise InputError(f"{path} is damaged: delete it, and run the same command again to restore it")
