"""Sets with one fault each, which the tests and the audit must catch."""

import math

import numpy as np

import linbandit as lb
from linbandit.theory.bets import Bet, clipped_bet, plain_bet
from linbandit.theory.solved_bets import SolvedBets


class NoDimension(lb.RadiusProvider):
    def radius(self, ridge):
        R, M = lb.range_proxy(self.assumptions), self.assumptions.theta_norm
        return R * np.sqrt(2 * self.u) + np.sqrt(ridge.lam) * M


class ShrunkLosan(lb.Losan):
    def intervals(self):
        lower, upper = super().intervals()
        return lower + 0.025 * (upper - lower), upper - 0.025 * (upper - lower)


class FaultyBets(SolvedBets):
    """`boldness`, `clip_factor` and `slack_factor` scale the three parts of the bet."""

    def solve(self, D, variance):
        margin = math.sqrt(variance) + self.margin_factor * variance / D
        bet = clipped_bet(D, variance, margin, self.stake)
        if 2 * D + margin >= self.bound / 2:
            plain = plain_bet(D, variance, self.bound, self.stake)
            bet = bet if bet.v > plain.v and 2 * D + margin < self.bound else plain
        return Bet(self.boldness * bet.v, self.clip_factor * bet.clip, self.slack_factor * bet.slack)


class Faulty(lb.WeightedBernstein):
    factors = (1.0, 1.0, 1.0)

    def reset(self, assumptions, runs, horizon):
        super().reset(assumptions, runs, horizon)
        sound = self._solved
        self._solved = FaultyBets(sound.bound, sound.declared, sound.stake, sound.margin_factor)
        self._solved.boldness, self._solved.clip_factor, self._solved.slack_factor = self.factors


class BolderBets(Faulty):
    factors = (1.05, 1.0, 1.0)


class NoClip(Faulty):
    factors = (1.0, math.inf, 1.0)


class NoSlack(Faulty):
    factors = (1.0, 1.0, 0.0)
