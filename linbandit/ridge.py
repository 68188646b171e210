"""The batched, weighted least-squares state that the sets share."""

import numpy as np

from linbandit import ridge_kernels as kernels
from linbandit_envs.arrays import Floats, Ints, read_only

# Updated per-arm values drift, so they are recomputed from the factor this often, and sooner in a run whose
# determinant has grown enough for cancellation to matter.
REPROJECT_EVERY = 2048


class Ridge:
    """A = λI + Σ w·xxᵀ and θ̂ = A⁻¹ Σ w·y·x, for each of `runs` runs.

    A⁻¹ is held as TᵀDT, with T unit lower triangular, and updated by Bierman's algorithm. That stays positive
    definite and accurate where Sherman–Morrison does not. Runs lie along the last axis, so kernels vectorise
    across them, and no run's rounding depends on its neighbours.

    lam: λ.  count: samples so far.  log_det: (runs,) ln det(A/λ).
    residual_sum: (runs,) the least value of Σ w(y − ⟨θ, x⟩)² + λ‖θ‖².
    For the offered arms, each (arms, runs): mean is xᵀθ̂, root is √(xᵀA⁻¹x) and, with `norms`, z_square is ‖A⁻¹x‖².
    """

    def __init__(self, dimension: int, runs: int, lam: float, norms: bool = False) -> None:
        self.dimension, self.runs, self.lam, self.norms = dimension, runs, lam, norms
        self.count = 0
        self.log_det = np.zeros(runs)
        self.residual_sum = np.zeros(runs)
        self.factor = np.zeros((dimension + 2, dimension, runs))  # T, then the diagonal of D, then θ̂
        self.factor[:dimension] = np.eye(dimension)[:, :, None]
        self.factor[dimension] = 1 / lam
        self.mean = self.root = self.z_square = np.empty((0, runs))
        self.fixed = False
        self._every_run = np.arange(runs)
        self._unit_weights = np.ones(runs)
        self._work = np.zeros((2 * dimension + kernels.SCALARS, runs))
        self._gram: Floats | None = None

    @property
    def theta(self) -> Floats:
        """(runs, dimension) θ̂."""
        return np.array(self.factor[-1].T)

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
        factor = self.factor[:, :, runs]
        root: Floats = (factor[:-2] * np.sqrt(factor[-2])[:, None]).transpose(2, 0, 1)
        return root

    def eigenvalues(self, runs: Ints | slice = slice(None)) -> Floats:
        """(runs, dimension) eigenvalues of V, in rising order."""
        values: Floats = np.linalg.svd(self.inverse_root(runs), compute_uv=False) ** -2.0 - self.lam
        return np.maximum(values, 0)

    def offer(self, arms: Floats, fixed: bool, like: "Ridge | None" = None) -> None:
        """Evaluate (runs, arms, dimension) arms. Fixed ones stay evaluated through updates, at O(Kd) each.

        `like` is a ridge that was just offered the same arms, whose copies of them are then shared.
        """
        self.fixed = fixed
        if like is not None:
            self._columns: Floats = like._columns
            self._lanes: Floats = like._lanes
        else:
            self._columns = read_only(np.ascontiguousarray(arms.swapaxes(1, 2), np.float64))
            lanes = self._columns.transpose(2, 1, 0)
            self._lanes = read_only(np.ascontiguousarray(lanes)) if fixed else lanes
        if len(self.mean) != arms.shape[1]:
            self.mean, self.root = np.empty((2, arms.shape[1], self.runs))
            self.z_square = np.empty((arms.shape[1] if self.norms else 0, self.runs))
        self.project(self._every_run)

    def project(self, runs: Ints) -> None:
        kernels.project(self.factor, self._work, self._columns, runs, self.mean, self.root, self.z_square)

    def perturbations(self, normals: Floats) -> Floats:
        """(arms, runs) xᵀFᵀη for (dimension, runs) η. For standard normal η, Fᵀη has covariance A⁻¹."""
        shifts = np.empty_like(self.mean)
        kernels.perturb(self.factor, normals, self._lanes, shifts)
        return shifts

    def update(self, actions: Ints, rewards: Floats, weights: Floats | None = None) -> None:
        """Add the arm `actions[i]` and its reward to run i."""
        work, lanes = self._work, self._lanes
        if weights is None:
            weights = self._unit_weights
        if self.fixed:
            kernels.gather_fixed(lanes, actions, work)
        else:
            kernels.gather_fresh(self._columns, actions, work)
        drifted = kernels.absorb(self.factor, work, self.log_det, self.residual_sum, rewards, weights)
        self.count += 1
        if self._gram is not None:
            kernels.add_outer(self._gram, work, weights)
        if not self.fixed:
            return
        if self.count % REPROJECT_EVERY == 0:
            self.project(self._every_run)
            return
        kernels.shift(work, lanes, self.mean, self.root)
        if self.norms:
            kernels.shift_norms(self.factor, work, lanes, self.z_square)
        if drifted:
            self.project(np.flatnonzero(work[kernels.GROWTH] > kernels.GROWTH_LIMIT))

    def fit(self, features: Floats, rewards: Floats) -> None:
        """Add (samples, dimension) features and their rewards, with unit weights, to a batch of one run."""
        kernels.absorb_rows(self.factor, self._work, self.log_det, self.residual_sum, features, rewards)
        self.count += len(rewards)
        self._gram = None
