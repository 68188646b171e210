"""The engine of sets that are one ellipsoid ‖θ − θ̂‖_A ≤ radius, or the overlap of several."""

import numpy as np

from linbandit.confidence.bands import ArmsBand, everything, narrowed, put_ends
from linbandit.confidence.base import Ellipsoid
from linbandit.confidence.engine import CompiledSet
from linbandit.estimators.factor import Factor
from linbandit.estimators.projection import Projection
from linbandit_envs.foundation.arms import Arms
from linbandit_envs.foundation.arrays import Floats1, Ints1
from linbandit_envs.foundation.compiled import method
from linbandit_envs.foundation.simd import WIDTH


class EllipsoidSet(CompiledSet):
    """Each fit of `state` has an ellipsoid. A subclass keeps `_radii` up, in `_learn` or in `_size`."""

    state: Factor
    _radii: Floats1  # by fit
    _lead: Ints1  # by run: the fit whose ellipsoid stands for the set

    def _begin(self, state: Factor, radius: float = 0.0) -> None:
        self.state, self._radii = state, np.full(state.fits, radius)
        self._lead = np.arange(state.runs) * state.copies

    @method
    def _size(self, first: int, end: int) -> None:
        """Bring `_radii` up to date."""

    @method
    def _elect(self, first: int, end: int) -> None:
        """Bring `_lead` up to date."""

    def _resize(self) -> None:
        self._size(0, self.runs)

    def _watch(self, arms: Arms) -> ArmsBand:
        return EllipsoidBand(self, arms) if self.state.copies == 1 else OverlapBand(self, arms)

    def ellipsoid(self) -> Ellipsoid | None:
        self._resize()
        self._elect(0, self.runs)
        state, lead = self.state, self._lead
        return Ellipsoid(state.by_fit(state.estimate, lead), state.matrix(lead), self._radii[lead])


class ProjectedBand(ArmsBand):
    """A band that rests on the arms' `projection` under a `Factor`."""

    projection: Projection

    @method
    def project(self, first: int, end: int) -> None:
        self.projection.project(first, end)

    @method
    def follow(self, first: int, end: int) -> None:
        self.projection.follow(first, end)


class EllipsoidBand(ProjectedBand):
    """xᵀθ̂ ± radius·√(xᵀA⁻¹x)."""

    source: EllipsoidSet

    def __init__(self, source: EllipsoidSet, arms: Arms) -> None:
        super().__init__(arms)
        self.source, self.projection = source, Projection(source.state, arms)
        if type(self) is EllipsoidBand:
            self.centre, self.spread, self.radius = self.projection.mean, self.projection.root, source._radii

    @method
    def refresh(self, first: int, end: int) -> None:
        self.source._size(first, end)


class OverlapBand(EllipsoidBand):
    """The overlap of those intervals over a run's fits."""

    @method
    def refresh(self, first: int, end: int) -> None:
        self.source._size(first, end)
        self.combine(first, end)

    @method
    def combine(self, first: int, end: int) -> None:
        projection, copies = self.projection, self.source.state.copies
        for run in range(first, end):
            for k in range(0, self.count, WIDTH):
                lower, upper = everything()
                for fit in range(run * copies, (run + 1) * copies):
                    lower, upper = narrowed(lower, upper, projection.mean, projection.root, self.source._radii, fit, k)
                put_ends(self, run, k, lower, upper)
