"""The rule of docs/proofs/weighted.md once more, in dense, slow NumPy."""

import math

import numpy as np
from oracles import about, constants, cut_by_ball, kearns_saul, local_proxy, overlap


def rounded_up(value, bits):
    mantissa, exponent = math.frexp(value)
    return math.ldexp(math.floor(mantissa * 2 ** (bits + 1)) + 1, exponent - bits - 1)


def below_one_less_exp(x):
    return min(0.9999, 1 - 1 / (1 + x + x**2 / 2 + x**3 / 6 + x**4 / 24))


class Ellipsoid:
    """‖θ − θ̂‖²_P ≤ β², held as θᵀPθ − 2bᵀθ ≤ c."""

    def __init__(self, d, M, delta):
        self.P, self.b, self.c = np.eye(d) / M**2, np.zeros(d), 1 + 2 * math.log(1 / delta)

    def add(self, x, m, a, w, kappa):
        """Add 2(½wz² − az − κ), with z = ⟨θ, x⟩ − m, to the left side."""
        self.P, self.b = self.P + w * np.outer(x, x), self.b + (a + w * m) * x
        self.c += 2 * kappa - w * m**2 - 2 * a * m

    def shape(self):
        centre = np.linalg.solve(self.P, self.b)
        return centre, self.P, math.sqrt(max(self.c + self.b @ centre, 1e-6))

    def forecast(self, x):
        centre, P, beta = self.shape()
        q = x @ np.linalg.solve(P, x)
        return x @ centre, q, beta * math.sqrt(q)


class Betting:
    def __init__(self, known, delta, told=True, learns=False):
        known = known if told else known.replace({"variance": None, "sub_gaussian": None})
        self.R, self.M, self.B = constants(known, True)
        self.known, self.d, self.told, self.learns, self.u = known, known.dimension, told, learns, math.log(10 / delta)
        self.declared = constants(known, False)[0] ** 2 if known.variance is None else known.variance
        self.k = 0.5 if known.variance is not None or known.reward_range else 0.75
        self.guide = Ellipsoid(self.d, self.M, delta / 20) if math.inf > self.R else None
        self.bettor = Ellipsoid(self.d, self.M, delta * (1 - 0.05 * bool(self.guide) - 0.1 * learns))
        self.both = [each for each in (self.bettor, self.guide) if each]
        self.guess = self.squares = self.weights = self.count = 0
        self.early, self.bets = [(each.P, each.b, each.c) for each in self.both], set()

    def intervals(self, at):
        greatest = 4 * self.known.arm_norm**2 / (self.R**2 if self.guide else self.declared)
        cut = [cut_by_ball(P - np.eye(self.d) / self.M**2, b, c - 1, self.M, at, greatest) for P, b, c in self.early]
        return overlap(*cut, *(about(*each.shape(), at) for each in self.both))

    def observe(self, x, y, revealed=None):
        revealed = revealed if self.told and revealed is not None else math.inf
        low, high = self.known.reward_range or (-math.inf, math.inf)
        m, q, own = self.bettor.forecast(x)
        lower, upper, capped_q = max(m - own, low), min(m + own, high), q
        if self.guide:
            guide_m, guide_q, width = self.guide.forecast(x)
            lower, upper = max(lower, guide_m - width), min(upper, guide_m + width)
            m, capped_q = guide_m if width < own or guide_q < q else m, min(q, guide_q) if width < own else q
        m = min(max(m, lower), upper)
        D, r, variance = max(upper - m, m - lower), y - m, min(self.declared, revealed)
        if self.known.reward_range:
            variance = min(
                variance, max((high - mean) * (mean - low) for mean in np.clip([(low + high) / 2], lower, upper))
            )
        if self.learns and self.weights:
            variance = min(variance, (self.squares + self.B**2 * self.u) / self.weights)
        R = min(self.R, kearns_saul(revealed, self.B)) if revealed < self.B**2 < math.inf else self.R
        v, clip, kappa, name = max(
            [(self.k / R**2, math.inf, 0, "sub-Gaussian"), *self.variance_bets(D, variance, R)], key=lambda bet: bet[0]
        )
        scale = min(1, 4 / ((2 - self.k) * v * capped_q))
        v, kappa = scale * v, scale * kappa
        a, w = v * np.clip(r, -clip, clip), (2 - self.k) * v
        if math.inf > self.B:
            B, beta = min(self.B, max(high - lower, upper - low)), self.bettor.shape()[2]
            stake = min(
                1 / (1.5 * math.sqrt(self.d) * self.guess + D * B), below_one_less_exp(beta**2 / 3) / (max(D, own) * B)
            )
            if 2 * stake - stake**2 * min(self.guess + D**2, B**2) > w:
                v, b, name = stake, min(abs(r), B), "linear"
                xi = v * D * b
                psi = 0.5 + xi / 3 + 5 * xi**2 / 18 if xi < 0.1 else (-xi - math.log(1 - xi)) / xi**2
                a, w, kappa = v * r, 2 * v - v**2 * max(min(abs(r) + D, B) ** 2, 2 * psi * b**2), 0
            self.guess += min(1, v * capped_q) * (min(r**2, B**2) - self.guess)
        if self.learns:
            nu, c = 1 / (0.5 + self.squares / (self.u * self.B**2)), (self.B / (self.B + D)) ** 2
            self.squares, self.weights = self.squares + nu * c * r**2, self.weights + below_one_less_exp(nu) * c
        self.bettor.add(x, m, a, w, kappa)
        if self.guide:
            self.advance_guide(x, y, guide_m, guide_q, R)
        self.count += 1
        self.bets.add(name)
        if self.count <= 3 * self.d:
            self.early = [(each.P, each.b, each.c) for each in self.both]

    def variance_bets(self, D, variance, R):
        if variance >= R**2:
            return
        unit, k = self.B if math.inf > self.B else math.sqrt(self.declared), self.k
        D, variance = unit * rounded_up(D / unit, 6), min(self.declared, unit**2 * rounded_up(variance / unit**2, 4))
        margin = math.sqrt(variance) + 1.5 * math.sqrt(self.d) * variance / D
        b = 2 * D + margin
        if b < self.B:
            n = 1 + k * D * b / (2 * variance)
            x = math.log(2 * n - 1)
            for _ in range(8):
                x = math.log(1 + n * x)
            yield x / (D * b), D + margin, x / (D * b) * variance**2 / (16 * k * margin**2), "clipped"
        if b >= self.B / 2:
            valid, invalid = k / self.B**2, k / variance
            for _ in range(18):
                v = math.sqrt(valid * invalid)
                valid, invalid = (v, invalid) if v * local_proxy(v * D * self.B, variance, self.B) <= k else (valid, v)
            yield valid, math.inf, 0, "plain"

    def advance_guide(self, x, y, m, q, R):
        w = (0.8 if R < self.B else min(4, 1 + q / R**2)) / R**2
        b = w * w * q / (1 + w * q)
        cost = b * self.B**2 if R >= self.B else min(b * self.B**2, -math.log(1 - b * R**2))
        self.guide.add(x, m, w * (y - m), w, (cost - b * (y - m) ** 2) / 2)
