"""Writing to a results folder. See docs/format.md."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from linbandit.runner.identity import digest
from linbandit.runner.player import Piece
from linbandit.storage.files import check_writable, read_json, slug, write_json
from linbandit.storage.pieces import write_piece
from linbandit_envs.foundation.errors import InputError

REPORT_FILES = ("summary.csv", "curves.csv", "regret.png")
# The entries of settings.json that decide the numbers, and what to call each in a message.
IDENTITY = {
    "environment_digest": "environment (its keywords, data or source)",
    "told": "assumptions",
    "horizon": "horizon",
    "seed": "seed",
    "coverage": "coverage",
    "code_digest": "version of linbandit or NumPy",
}


class OtherSettings(InputError):
    """A folder holds results that this request would not give."""

    @classmethod
    def of(cls, folder: Path, difference: str) -> "OtherSettings":
        return cls(f"{folder} holds results for other settings: {difference}. Use another folder")


def identity(settings: Mapping[str, Any]) -> str:
    return digest([settings[key] for key in IDENTITY])


class Store:
    """Nothing is written until the first piece is finished, so a failed first try leaves no claim on the folder."""

    def __init__(self, folder: Path, settings: dict[str, Any], agents: dict[str, dict[str, Any]]) -> None:
        self.folder, self.settings, self.agents = folder, settings, agents
        self.folders = {
            label: folder / "agents" / f"{slug(label)}-{digest([identity(settings), label, about['digest']])}"
            for label, about in agents.items()
        }

    def check(self) -> None:
        """Refuse a folder that holds anything else."""
        folder = self.folder
        check_writable(folder)
        if not (folder / "settings.json").exists():
            taken = [name for name in (*REPORT_FILES, "sweep.json") if (folder / name).exists()]
            if taken:
                raise OtherSettings(f"{folder} already holds a {taken[0]} that is not from this comparison")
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
            f"another agent called {about['label']!r} (its parameters, records or source differ)"
            for path, about in stored_agents(folder)
            if self.folders.get(about["label"], path) != path
        ]
        if differences:
            raise OtherSettings.of(folder, "; ".join(differences))

    def add(self, label: str, runs: range, piece: Piece) -> None:
        folder = self.folders[label]
        if not (folder / "agent.json").exists():
            if not (self.folder / "settings.json").exists():
                write_json(self.folder / "settings.json", self.settings)
            write_json(folder / "agent.json", self.agents[label] | {"label": label, "position": 0, "runs": 0})
        write_piece(folder, runs, piece)

    def finish(self, runs: int) -> bool:
        """Put this request's agents first, in its order. Returns whether the folder holds nothing beyond it."""
        stored, own = dict(stored_agents(self.folder)), list(self.folders.values())
        others = [path for path in stored if path not in own]
        for position, path in enumerate([*own, *others]):
            about = stored[path]
            changes = {"position": position, "runs": max(about["runs"], runs if path in own else 0)}
            if about | changes != about:
                write_json(path / "agent.json", about | changes)
        return all(about["runs"] <= (runs if path in own else 0) for path, about in stored.items())


def stored_agents(folder: Path) -> list[tuple[Path, dict[str, Any]]]:
    found = [(path.parent, read_json(path)) for path in folder.glob("agents/*/agent.json")]
    return sorted(found, key=lambda entry: (entry[1]["position"], entry[0]))
