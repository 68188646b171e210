"""The batched, weighted least-squares state that the sets share."""

import numpy as np

from linbandit.estimators import ridge_kernels as kernels
from linbandit_envs.foundation.arrays import Floats, Ints, read_only
from linbandit_envs.foundation.simd import WIDTH, aligned

# Updated per-arm values drift, so they are recomputed from the factor this often, and sooner in a run whose
# determinant has grown enough for cancellation to matter.
REPROJECT_EVERY = 2048


class Ridge:
    """A = λI + Σ w·xxᵀ and θ̂ = A⁻¹ Σ w·y·x, for each of `runs` runs.

    A⁻¹ is held as TᵀDT, with T unit lower triangular, and updated by Bierman's algorithm. That stays positive
    definite and accurate where Sherman–Morrison does not. Kernels vectorise across runs, and no run's
    rounding depends on its neighbours.

    lam: λ.  count: samples so far.  log_det: (runs,) ln det(A/λ).
    residual_sum: (runs,) the least value of Σ w(y − ⟨θ, x⟩)² + λ‖θ‖².
    For the offered arms, each (arms, runs): mean is xᵀθ̂, root is √(xᵀA⁻¹x) and, with `norms`, z_square is ‖A⁻¹x‖².
    """

    def __init__(self, dimension: int, runs: int, lam: float, norms: bool = False) -> None:
        self.dimension, self.runs, self.lam, self.norms = dimension, runs, lam, norms
        self.count, self.reproject_every = 0, REPROJECT_EVERY
        self.log_det, self.residual_sum = aligned(runs), aligned(runs)
        blocks = -(-runs // WIDTH)
        self._diagonal = np.arange(1, dimension + 1).cumsum() - 1
        self._factor = aligned(blocks, self._diagonal[-1] + 1, WIDTH)
        self._factor[:, self._diagonal] = 1 / lam
        self._work = aligned(blocks, 3 * dimension + kernels.SCALARS, WIDTH)
        self.mean = self.root = self.z_square = np.empty((0, runs))
        self.fixed = False
        self._every_run = np.arange(runs)
        self._unit_weights = np.ones(runs)
        self._gram: Floats | None = None

    @property
    def theta(self) -> Floats:
        """(runs, dimension) θ̂."""
        return _of_runs(self._work, self._every_run)[:, : self.dimension]

    @property
    def gram(self) -> Floats:
        """(runs, dimension, dimension) V = Σ w·xxᵀ. It is only kept up once someone has asked for it."""
        if self._gram is None:
            inverse = np.linalg.inv(self.inverse_root())
            self._gram = inverse @ inverse.swapaxes(1, 2) - self.lam * np.eye(self.dimension)
            self._gram *= self.count > 0
        return read_only(self._gram)

    def inverse_root(self, runs: Ints | slice = slice(None)) -> Floats:
        """(runs, dimension, dimension) F with A⁻¹ = FᵀF."""
        packed, d = _of_runs(self._factor, self._every_run[runs]), self.dimension
        scales = np.sqrt(packed[:, self._diagonal, None])
        packed[:, self._diagonal] = 1
        root = np.zeros((len(packed), d, d))
        root[:, np.tri(d, dtype=bool)] = packed
        return np.multiply(root, scales, out=root)

    def eigenvalues(self, runs: Ints | slice = slice(None)) -> Floats:
        """(runs, dimension) eigenvalues of V, in rising order."""
        values: Floats = np.linalg.svd(self.inverse_root(runs), compute_uv=False) ** -2.0 - self.lam
        return np.maximum(values, 0)

    def offer(self, arms: Floats, fixed: bool, like: "Ridge | None" = None) -> None:
        """Evaluate (runs, arms, dimension) arms. Fixed ones stay evaluated through updates, at O(Kd) each.

        `like` is a ridge that was just offered the same arms, whose copies of them are then shared.
        """
        self.fixed = fixed
        count = arms.shape[1]
        self._columns: Floats = like._columns if like else read_only(np.ascontiguousarray(arms.swapaxes(1, 2), float))
        if fixed and like:
            self._lanes: Floats = like._lanes
        elif fixed:
            self._lanes = aligned(-(-count // 4), len(self._work), self.dimension, 4, WIDTH)
            kernels.interleave(self._columns, self._lanes)
        if len(self.mean) != count:
            self.mean, self.root = aligned(2, count, self.runs)
            self.z_square = aligned(count * self.norms, self.runs)
        self._project(self._every_run)

    def adopt(self, other: "Ridge", runs: Ints) -> None:
        """Take over the A and θ̂ that `other` has in these runs."""
        for own, theirs in ((self._factor, other._factor), (self._work, other._work)):
            own[runs // WIDTH, :, runs % WIDTH] = _of_runs(theirs, runs)
        self._project(runs)

    def _project(self, runs: Ints) -> None:
        kernels.project(self._factor, self._work, self._columns, runs, self.mean, self.root, self.z_square)

    def perturbations(self, normals: Floats) -> Floats:
        """(arms, runs) xᵀFᵀη for (dimension, runs) η. For standard normal η, Fᵀη has covariance A⁻¹."""
        shifts = np.empty_like(self.mean)
        kernels.perturb(self._factor, np.ascontiguousarray(normals), self._columns, shifts)
        return shifts

    def update(self, actions: Ints, rewards: Floats, weights: Floats | None = None) -> None:
        """Add the arm `actions[i]` and its reward to run i."""
        factor, work, log_det, residual = self._factor, self._work, self.log_det, self.residual_sum
        rewards = np.ascontiguousarray(rewards, np.float64)
        weights = self._unit_weights if weights is None else np.ascontiguousarray(weights, np.float64)
        self.count += 1
        if self.fixed:
            lanes = self._lanes
            drifted = kernels.update_fixed(
                factor, work, log_det, residual, rewards, weights, actions, lanes, self.mean, self.root, self.count
            )
        else:
            kernels.gather_fresh(self._columns, actions, work)
            kernels.absorb(factor, work, log_det, residual, rewards, weights)
        if self._gram is not None:  # before shift_norms, which overwrites the pulled arm
            kernels.add_outer(self._gram, work, weights)
        if not self.fixed:
            return
        if self.norms:
            kernels.shift_norms(factor, work, lanes, self.z_square)
        if self.count % self.reproject_every == 0:
            self._project(self._every_run)
        elif drifted:
            self._project(np.flatnonzero(work[:, 3 * self.dimension + kernels.GROWTH] > kernels.GROWTH_LIMIT))

    def fit(self, features: Floats, rewards: Floats) -> None:
        """Add (samples, dimension) features and their rewards, with unit weights, to a batch of one run."""
        kernels.absorb_rows(self._factor, self._work, self.log_det, self.residual_sum, features, rewards)
        self.count += len(rewards)
        self._gram = None


def _of_runs(blocked: Floats, runs: Ints) -> Floats:
    """(len(runs), rows), copied from (blocks, rows, WIDTH)."""
    return blocked[runs // WIDTH, :, runs % WIDTH]
