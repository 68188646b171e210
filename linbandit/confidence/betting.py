"""The engine of the betting sets: a bettor's ellipsoid, and a guide's. It follows docs/proofs/weighted.md."""

import math
from typing import Annotated, Any, NamedTuple

import numpy as np

from linbandit.confidence.ball_cut import BallCut
from linbandit.confidence.bands import ArmsBand, Band, everything, narrowed, put_ends
from linbandit.confidence.ellipsoid import EllipsoidSet, OverlapBand
from linbandit.estimators.factor import Factor, copy_fit
from linbandit.theory import bets
from linbandit.theory.proxies import clipped_variance, least_variance, revealed_proxy, sharp_proxy
from linbandit.theory.solved_bets import SolvedBets, look_up
from linbandit_envs.foundation.arms import Arms
from linbandit_envs.foundation.arrays import Floats1, Floats3, Ints1, record
from linbandit_envs.foundation.assumptions import Assumptions
from linbandit_envs.foundation.compiled import method
from linbandit_envs.foundation.kernels import inlined
from linbandit_envs.foundation.simd import WIDTH, item, store

GUIDE_SHARE, LEARNER_SHARE = 0.05, 0.1  # of δ
LEAST_SQUARE = 1e-6  # of a radius in use; a larger radius is always valid
# None of these affects coverage.
STAKE, STAKE_WITHOUT_VARIANCE, LEVERAGE_CAP, MARGIN = 0.5, 0.75, 4.0, 1.5
BALL_ROUNDS, BALL_WEIGHT, BALL_DIMENSIONS = 3, 4.0, 50  # per dimension; in samples; at most

# A run's guess ŝ² of the variance, and the sums behind its learnt bound.
LEDGER = record("guess squares weights")


class Forecast(NamedTuple):
    """What is known of the pulled arm before its reward is seen."""

    m: float  # the prediction
    lower: float  # the overlap of the intervals for its mean
    upper: float
    D: float  # the distance from m to the far end of that
    q: float  # q̃, for the cap


class BettingSet(EllipsoidSet):
    """A run's first fit is the bettor, and its second, if there is a constant R, the guide.

    A subclass says what it may rely on: `knowledge`, `hears_variances` and `learns_variance`.
    """

    hears_variances: bool = False
    _learns: bool
    _squares: Floats1  # β², by fit
    _early_squares: Floats1  # the same, and θ̂, as of the last of the early rounds
    _early_estimates: Floats3
    _ledgers: Annotated[Any, LEDGER, 1]
    _solved: SolvedBets  # it holds the stake k and the declared variance
    _R: float
    _least_variance: float
    _learner_u: float
    _caution: float  # the factor on ŝ² in the linear bet, which does not affect coverage

    def knowledge(self, assumptions: Assumptions) -> Assumptions:
        """The part of the `assumptions` that it uses."""
        return assumptions

    def learns_variance(self, assumptions: Assumptions) -> bool:
        """Whether, under these `assumptions`, it takes the variance to be constant and bounds it from the data."""
        return False

    def constants(self, assumptions: Assumptions, horizon: int | None) -> dict[str, float]:
        R = sharp_proxy(self.knowledge(assumptions))
        return {"R": R, "ridge": (R / assumptions.theta_norm) ** 2} if math.inf > R else {}

    def copies(self, assumptions: Assumptions, horizon: int) -> int:
        return 2 if assumptions.dimension > BALL_DIMENSIONS else 8

    def reset(self, assumptions: Assumptions, runs: int, horizon: int | None) -> None:
        super().reset(assumptions, runs, horizon)
        known, d = self.knowledge(assumptions), assumptions.dimension
        self._R = sharp_proxy(known)
        self._learns = self.learns_variance(assumptions)
        self._least_variance = least_variance(known)
        stake = STAKE if known.variance is not None or known.reward_range else STAKE_WITHOUT_VARIANCE
        self._solved = SolvedBets(known.bound, clipped_variance(known), stake, MARGIN * math.sqrt(d))
        self._caution = 1.5 * math.sqrt(d)
        guide = [GUIDE_SHARE] * (math.inf > self._R)
        shares = np.array([1 - sum(guide) - LEARNER_SHARE * self._learns, *guide])
        self._begin(Factor(d, runs, assumptions.theta_norm**-2, len(shares)))
        self._squares = np.tile(1 + 2 * (self.u - np.log(shares)), runs)
        self._learner_u = self.u - math.log(LEARNER_SHARE)
        self._radii[:], self._ledgers = np.sqrt(self._squares), np.zeros(runs, LEDGER)
        self._early_squares, self._early_estimates = self._squares.copy(), self.state.estimate.copy()
        if d <= BALL_DIMENSIONS:
            self.state.keep_outer(BALL_ROUNDS * d)

    def _watch(self, arms: Arms) -> ArmsBand:
        return BettingBand(self, arms) if len(self.state.outer) else OverlapBand(self, arms)

    @method
    def _learn(self, first: int, end: int) -> None:
        state = self.state
        state.measure(self._sample, first, end)
        for run in range(first, end):
            fit, ledger, forecast = run * state.copies, item(self._ledgers, (run,)), _forecast(self, run * state.copies)
            revealed = (
                max(item(self._sample.variances, (run,)), self._least_variance) if self.hears_variances else math.inf
            )
            R = revealed_proxy(self._R, revealed, self.assumptions.bound)
            r = item(self._sample.rewards, (run,)) - forecast.m
            _bet(self, fit, ledger, forecast, _variance(self, ledger, forecast, revealed), R, r)
            if self._learns:
                _learn_variance(ledger, r, forecast.D, self.assumptions.bound, self._learner_u)
            if state.copies == 2:
                _guide(self, fit + 1, R)
        for fit in range(first * state.copies, end * state.copies):
            store(self._radii, (fit,), math.sqrt(max(item(self._squares, (fit,)), LEAST_SQUARE)))
        state.absorb(first, end)
        if state.counts[first * state.copies] <= state.outer_until:
            for fit in range(first * state.copies, end * state.copies):
                copy_fit(state.estimate, fit, self._early_estimates, fit)
                self._early_squares[fit] = self._squares[fit]

    @method
    def _elect(self, first: int, end: int) -> None:
        """The ellipsoid with the smaller volume stands for the set."""
        state, radii = self.state, self._radii
        for run in range(first, end if state.copies == 2 else first):
            log_ratio = 2 * state.dimension * math.log(radii[2 * run] / radii[2 * run + 1])
            self._lead[run] = 2 * run + (log_ratio > state.log_dets[2 * run] - state.log_dets[2 * run + 1])


class BettingBand(OverlapBand):
    """The overlap with the early ellipsoids too, each cut by the ball ‖θ‖ ≤ M."""

    source: BettingSet
    cut: BallCut
    early: Band
    early_counts: Ints1  # by run: the samples behind `early`, or −1

    def __init__(self, source: BettingSet, arms: Arms) -> None:
        super().__init__(source, arms)
        known, noise = source.assumptions, source._R**2 if math.inf > source._R else source._solved.declared
        self.cut = BallCut(source.state, arms, known.theta_norm, BALL_WEIGHT * known.arm_norm**2 / noise)
        self.early, self.early_counts = Band(self.runs, self.count), np.full(self.runs, -1)

    def forget(self) -> None:
        self.cut.forget()

    @method
    def refresh(self, first: int, end: int) -> None:
        """Fresh arms soon explore every direction, so after the early rounds the cut is not worth its time."""
        state = self.source.state
        if self.arms.fixed or state.counts[first * state.copies] <= state.outer_until:
            self.complete(first, end)
        else:
            self.combine(first, end)

    @method
    def complete(self, first: int, end: int) -> None:
        source, state, early = self.source, self.source.state, self.early
        count = min(state.counts[first * state.copies], state.outer_until)
        for run in range(first, end):
            if item(self.early_counts, (run,)) != count or not self.arms.fixed:
                self.early_counts[run] = count
                for copy in range(state.copies):
                    fit = run * state.copies + copy
                    self.cut.narrow(early, fit, source._early_estimates, source._early_squares[fit] - 1, copy > 0)
        mean, root = self.projection.mean, self.projection.root
        for run in range(first, end):
            bettor, guide = run * state.copies, (run + 1) * state.copies - 1  # the same fit if there is no guide
            for k in range(0, self.count, WIDTH):
                lower, upper = narrowed(*everything(), early.centre, early.spread, early.radius, run, k)
                lower, upper = narrowed(lower, upper, mean, root, source._radii, bettor, k)
                put_ends(self, run, k, *narrowed(lower, upper, mean, root, source._radii, guide, k))


@inlined
def _forecast(engine: BettingSet, fit: int) -> Forecast:
    """It predicts with the guide's centre while the guide knows more, and otherwise with the bettor's own."""
    state, known = engine.state, engine.assumptions
    m, q = item(state.m, (fit,)), item(state.q, (fit,))
    width = item(engine._radii, (fit,)) * math.sqrt(q)
    lower, upper, centre, capped_q = m - width, m + width, m, q
    if state.copies == 2:
        guide_m, guide_q = item(state.m, (fit + 1,)), item(state.q, (fit + 1,))
        guide_width = item(engine._radii, (fit + 1,)) * math.sqrt(guide_q)
        lower, upper = max(lower, guide_m - guide_width), min(upper, guide_m + guide_width)
        centre = guide_m if guide_width < width or guide_q < q else m
        capped_q = min(q, guide_q) if guide_width < width else q
    lower, upper = max(lower, known.least_reward), min(upper, known.greatest_reward)
    if not lower < upper:  # θ* has left, or the arm is zero, and anything finite will do
        return Forecast(m, m - width, m + width, max(width, 1e-100 * known.mean_bound), q)
    centre = min(max(centre, lower), upper)
    return Forecast(centre, lower, upper, max(upper - centre, centre - lower), capped_q)


@inlined
def _variance(engine: BettingSet, ledger: Any, forecast: Forecast, revealed: float) -> float:
    """The least bound on this round's variance: declared, revealed, from the reward range, or learnt."""
    known, variance = engine.assumptions, min(engine._solved.declared, revealed)
    if known.greatest_reward < math.inf:
        variance = min(
            variance, bets.range_variance(forecast.lower, forecast.upper, known.least_reward, known.greatest_reward)
        )
    if engine._learns:
        variance = min(variance, bets.learnt_variance(ledger.squares, ledger.weights, known.bound, engine._learner_u))
    return max(variance, engine._least_variance)


@inlined
def _bet(engine: BettingSet, fit: int, ledger: Any, forecast: Forecast, variance: float, R: float, r: float) -> None:
    """Take the bet with the largest expected weight, which does not depend on r, and then settle it."""
    state, known, k, D = engine.state, engine.assumptions, engine._solved.stake, forecast.D
    bet = bets.sub_gaussian_bet(R * R, k)
    if variance < R * R:
        solved = look_up(engine._solved, D, variance)
        bet = solved if solved.v > bet.v else bet
    bet = bets.capped(bet, k, forecast.q, LEVERAGE_CAP)
    v, a, w, slack = bet.v, bet.v * min(max(r, -bet.clip), bet.clip), (2 - k) * bet.v, bet.slack
    q, beta = item(state.q, (fit,)), item(engine._radii, (fit,))
    if known.bound < math.inf and q > 0:
        B = bets.range_bound(forecast.lower, forecast.upper, known.least_reward, known.greatest_reward, known.bound)
        stake = bets.linear_stake(engine._caution * ledger.guess, max(D, beta * math.sqrt(q)), D, B, beta)
        if bets.expected_linear_weight(stake, ledger.guess, D, B) > w:
            v, a, w, slack = stake, stake * r, bets.linear_weight(stake, r, D, B), 0.0
        ledger.guess += min(1.0, v * forecast.q) * (min(r * r, B * B) - ledger.guess)
    offset = forecast.m - item(state.m, (fit,))
    store(state.weight, (fit,), w)
    store(state.push, (fit,), a + w * offset)
    store(engine._squares, (fit,), item(engine._squares, (fit,)) + bets.radius_growth(a, w, slack, offset, q))


@inlined
def _learn_variance(ledger: Any, r: float, D: float, bound: float, u: float) -> None:
    shrink, (stake, gain) = 1 / (1 + D / bound) ** 2, bets.variance_stake(ledger.squares, bound, u)
    ledger.squares += stake * shrink * r * r
    ledger.weights += gain * shrink


@inlined
def _guide(engine: BettingSet, fit: int, R: float) -> None:
    state, bound = engine.state, engine.assumptions.bound
    q = item(state.q, (fit,))
    w = bets.guide_weight(q, R, bound)
    store(state.weight, (fit,), w)
    store(state.push, (fit,), w * item(state.error, (fit,)))
    store(engine._squares, (fit,), item(engine._squares, (fit,)) + bets.guide_growth(w, q, R, bound))
