"""The sphere with noise of ±1 that is not always there. All that is declared is its bound."""

import numpy as np

import linbandit as lb


class Timed(lb.NoiseLaw):
    """Loud in the last `share` of every `period` rounds."""

    def __init__(self, period, share):
        self.period, self.share, self.round = period, share, 0

    def declared(self):
        return {"noise_bound": 1.0}

    def draw(self, rng, count):
        phases = (self.round + np.arange(count)) % self.period / self.period
        self.round += count
        return rng.choice([-1.0, 1.0], count) * (phases >= 1 - self.share)


class Placed(Timed):
    """Loud on half of the arms, or on those with a mean below 0.6."""

    reads_arms = True

    def __init__(self, bad_arms):
        super().__init__(1, 1.0)
        self.bad_arms = bad_arms

    def rewards(self, draws, means, arms):
        return means + draws * (means < 0.6 if self.bad_arms else arms[:, 0] > 0)


LAWS = {
    "after round 2,000": lambda: Timed(20_000, 0.9),
    "in one round of five, in bursts of 100": lambda: Timed(500, 0.2),
    "on half of the arms": lambda: Placed(False),
    "on the bad arms": lambda: Placed(True),
}


class ChangingNoise(lb.LinearBandit):
    def __init__(self, noise):
        super().__init__(dimension=5, arms=30, noise=LAWS[noise]())
        self.law = noise

    def draw_theta(self, rng):
        self.noise = LAWS[self.law]()  # each run counts its own rounds
        return lb.unit_vectors(rng, self.dimension)

    def draw_arms(self, rng, shape):
        return lb.unit_vectors(rng, shape)


lb.register("sweeps/ChangingNoise-v0", ChangingNoise)
