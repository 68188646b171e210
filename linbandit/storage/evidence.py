"""Runs that involved users' code are only accepted from elsewhere if one of them, computed again here, agrees.

No inspection of code can tell what it will read: a file, a variable of the environment, a library. "Elsewhere" is a
results folder, or another process.
"""

from collections.abc import Hashable
from typing import Protocol

import numpy as np

from linbandit.runner.identity import Identity
from linbandit.runner.player import Piece
from linbandit.runner.setting import Setting

OPENING_ROUNDS = 100
_NOT_RESULTS = ("seconds", "noise")


class Replayable(Protocol):
    setting: Setting

    @property
    def environment(self) -> Identity: ...

    @property
    def identities(self) -> dict[str, Identity]: ...

    def replay(self, label: str, run: int, marks: int | None) -> Piece: ...


def users_code(comparison: Replayable, label: str) -> set[Hashable]:
    """The user's agent and environment, if any, that this agent's runs involve."""
    agent, name = comparison.identities[label], comparison.setting.source.name
    return {*[("agent", agent.digest)] * agent.is_users, *[("environment", name)] * comparison.environment.is_users}


class Evidence:
    """For the pieces from one place. A change may first show in the last rounds, so each of the user's agents and
    environments gets one whole run, and its other pieces the opening rounds. Offer the longest runs first."""

    def __init__(self) -> None:
        self._replayed: set[Hashable] = set()
        self._checked: set[tuple[int, str]] = set()
        self.refuted: set[Hashable] = set()

    def supports(self, comparison: Replayable, label: str, span: range, piece: Piece) -> bool:
        involved = users_code(comparison, label)
        if involved and not involved & self.refuted and (id(comparison), label) not in self._checked:
            opening = int(np.searchsorted(comparison.setting.rounds, OPENING_ROUNDS, "right"))
            again = comparison.replay(label, span.start, opening if involved <= self._replayed else None)
            self._replayed |= involved
            self._checked.add((id(comparison), label))
            if not _agree(piece, again, comparison.setting):
                self.refuted |= involved
        return not involved & self.refuted


def _agree(piece: Piece, again: Piece, setting: Setting) -> bool:
    """NumPy may round differently in a batch of another size, so the last digits do not count."""
    marks = again["regret"].shape[1]
    if piece.keys() != again.keys():
        return False
    for name in piece.keys() - {*_NOT_RESULTS, "first_escape"}:
        stored, fresh = piece[name][0, :marks], again[name][0]
        scale = np.abs(fresh[np.isfinite(fresh)]).max(initial=0) if name != "width" else 0
        if not np.allclose(stored, fresh, rtol=1e-9, atol=1e-11 * scale, equal_nan=True):
            return False
    first = piece["first_escape"][0] if "first_escape" in piece else None
    return first is None or bool(again["first_escape"][0] == first * (first <= setting.rounds[marks - 1]))
