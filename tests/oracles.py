"""Each proof's rule once more, in dense, slow NumPy. Each takes all rows so far, and gives (2, len(at)) ends."""

import math

import mpmath
import numpy as np
from scipy import optimize


def about(centre, matrix, radius, at):
    width = radius * np.sqrt(np.einsum("nd,nd->n", at, np.linalg.solve(matrix, at.T).T))
    return np.array([at @ centre - width, at @ centre + width])


def overlap(*ends):
    return np.array([np.max([end[0] for end in ends], axis=0), np.min([end[1] for end in ends], axis=0)])


def ridge(X, y, lam, w=1.0):
    """θ̂, A and ld."""
    A = lam * np.eye(X.shape[1]) + (X.T * w) @ X
    return np.linalg.solve(A, (X.T * w) @ y), A, np.linalg.slogdet(A / lam)[1]


def kearns_saul(variance, B):
    rho = variance / B**2
    return B if rho >= 1 else B * math.sqrt((1 - rho**2) / (2 * math.log(1 / rho)))


def local_proxy(epsilon, variance, B):
    """s²(ε) of proofs/proxies.md."""
    p, v = variance / (B**2 + variance), min(epsilon / B, 2 * math.log(B**2 / variance) / (B + variance / B))
    if v * B < 1e-4:
        return min(B**2, variance * (1 + v * B / 3 + (v * B) ** 2 / 6))
    return 2 * math.log1p((1 - p) * math.expm1(-v * variance / B) + p * math.expm1(v * B)) / v**2


def constants(known, sharp):
    """R, M and B."""
    low, high = known.reward_range or (-math.inf, math.inf)
    B = min(known.noise_bound or math.inf, high - low)
    R = min(B, (high - low) / 2)
    if sharp or math.inf == R:
        R = min(R, known.sub_gaussian or math.inf)
    if sharp and known.variance is not None and math.inf > B:
        R = min(R, kearns_saul(known.variance, B))
    return R, known.theta_norm, B


def abbasi_yadkori(known, u, X, y, at, sharp=False):
    R, M, _ = constants(known, sharp)
    theta, A, ld = ridge(X, y, (R / M) ** 2)
    return about(theta, A, R * math.sqrt(ld + 2 * u) + R, at)


def martingale_mixture(known, u, X, y, at, sharp=False):
    R, M, _ = constants(known, sharp)
    theta, A, ld = ridge(X, y, (R / M) ** 2)
    return about(theta, A, R * math.sqrt(ld + 2 * u + 1), at)


def weighted_mixture(known, u, X, y, at, variances=None):
    R, M, B = constants(known, True)
    each = np.array(
        [R if variances is None or math.inf == B else min(R, kearns_saul(variances[t], B)) for t in range(len(y))]
    )
    theta, A, ld = ridge(X / each[:, None], y / each, M**-2)
    return about(theta, A, math.sqrt(ld + 2 * u + 1), at)


def losan(known, u, X, y, at, sharp=False, stake=1.0):
    R, M, _ = constants(known, sharp)
    P, b, square = np.eye(X.shape[1]) / M**2, np.zeros(X.shape[1]), 1 + 2 * u
    for x, reward in zip(X, y, strict=True):
        m, q = x @ np.linalg.solve(P, b), x @ np.linalg.solve(P, x)
        w, target = min(stake * (2 - stake) / R**2, 1 / (stake**2 * q)), m + (reward - m) / (2 - stake)
        square += w * (target - m) ** 2 * w * q / (1 + w * q)
        P, b = P + w * np.outer(x, x), b + w * target * x
    return about(np.linalg.solve(P, b), P, math.sqrt(square), at)


def lofav(known, u, X, y, at, horizon, repaired=True):
    """Also each level's β. Unless `repaired`, it is its authors' rule."""
    _, M, B = constants(known, False)
    d = X.shape[1]
    N, ends, betas = max(1, math.ceil(math.log2(horizon / d) / 2)), [], []
    for rho in 0.5 ** np.arange(1, N + 1):
        lam, G = (B * rho / M) ** 2, B**2 * (math.log(2 * N) + u)
        V, b, c, K, E, squares = np.zeros((d, d)), np.zeros(d), np.zeros(d), 0.0, 0.0, 0.0
        beta = greatest = first = lam * M**2 / 2
        for t, (x, reward) in enumerate(zip(X, y, strict=True), 1):
            P = lam * np.eye(d) + V
            w, m = min(1, rho**2 / (x @ np.linalg.solve(P, x))), x @ np.linalg.solve(P, b)
            V, b, c, squares = V + w * np.outer(x, x), b + w * reward * x, c + w * m * x, squares + w * m**2
            P, k = lam * np.eye(d) + V, w * (reward - m) ** 2 / 2
            K, E = K + k, E + k * w * (x @ np.linalg.solve(P, x))
            j = max(1, math.ceil(math.log2(greatest / first) / 2))
            xi = math.log(math.sqrt(math.pi * (t + 1)) * 6.8 * N * j * math.log(1 + j) ** 2) + u
            rest = (
                first + E + math.sqrt(8 * rho**2 * greatest * (K + G) * xi) + 2**j * rho * B * math.sqrt(2 * first) * xi
            )
            beta = ((b + c) @ np.linalg.solve(P + V, b + c) - b @ np.linalg.solve(P, b) - squares) / 2 + rest
            greatest = max(greatest, rest if repaired else beta)
        P = lam * np.eye(d) + V
        ends += [about(np.linalg.solve(P, b), P, math.sqrt(2 * (first + E + G)), at)]
        ends += [about(np.linalg.solve(P + V, b + c), P + V, math.sqrt(2 * max(beta, 0)), at)]
        betas.append(beta)
    return overlap(*ends), betas


def bernstein(known, u, X, y, at, epsilon=0.8, nu=0.9, padding=None):
    R, M, B = constants(known, True)
    d, lam, s = X.shape[1], (R / M) ** 2, math.sqrt(known.variance / (1 - epsilon))
    theta, A, _ = ridge(X, y, lam)
    v0, V = (d + 2) * (B * known.arm_norm) ** 2 / (math.e * epsilon**2 * s**2), X.T @ X
    g = max(0, math.e * (1 + nu) ** 2 * v0 - np.linalg.eigvalsh(V)[0]) if padding is None else padding[0]
    H, z = V + g * np.eye(d), np.linalg.solve(A, at.T).T
    ell = np.linalg.slogdet(H / v0)[1] + 2 * u
    c = (math.sqrt(np.linalg.eigvalsh(H)[0] / (math.e * v0)) - 1) * math.sqrt(d + 2)
    beta = s * (math.sqrt(ell) if ell <= c * c else (ell + c * c) / (2 * c))
    width = beta * np.sqrt(np.einsum("nd,de,ne->n", z, H, z)) + lam * M * np.linalg.norm(z, axis=1)
    return np.array([at @ theta - width, at @ theta + width])


def directional_costs(known, u, X, padding=None):
    """For each level: s², C, and the room for the posterior's centre."""
    R, _, B = constants(known, True)
    d, e = X.shape[1], np.linalg.eigvalsh(X.T @ X).clip(0)
    for j in range(4):
        epsilon = max(1, math.log(B**2 / known.variance)) / 1.6**j
        square, r = min(local_proxy(epsilon, known.variance, B), R**2), epsilon / (B * known.arm_norm)
        h = square * (e + (max(0, (d + 2) / ((r / 4) ** 2 * square) - e[0]) if padding is None else padding[j]))
        yield (
            square,
            np.sum(np.log(h * r**2 / (d + 2)) + square * e / h) / 2 + math.log(8) + u,
            r - math.sqrt((d + 2) / h[0]),
        )


def directional_bernstein(known, u, X, y, at, padding=None):
    R, M, _ = constants(known, True)
    theta, A, _ = ridge(X, y, (R / M) ** 2)
    z, ends = np.linalg.solve(A, at.T).T, [martingale_mixture(known, u + math.log(2), X, y, at, sharp=True)]
    for square, C, room in directional_costs(known, u, X, padding):
        a, length = square * ((z @ X.T) ** 2).sum(axis=1), np.linalg.norm(z, axis=1)
        eta = np.minimum(np.sqrt(2 * C / np.maximum(a, 1e-300)), room / length)
        width = C / eta + eta * a / 2 + R**2 / M * length
        ends.append([at @ theta - width, at @ theta + width])
    return overlap(*ends)


def mixed_bennett(known, u, X, y, at):
    _, M, B = constants(known, False)
    L, lam, rho = known.arm_norm, known.variance / M**2, known.variance
    leverages = [x @ np.linalg.solve(ridge(X[:t], y[:t], lam)[1], x) for t, x in enumerate(X)]
    v, c = known.variance * sum(q / (1 + q) for q in leverages), B * L / math.sqrt(lam + L**2)
    r, z = rho / c**2, (v + rho) / c**2

    def excess(s):
        mixture = (
            mpmath.gammainc(z + s / c, z) / mpmath.gammainc(r, r) * mpmath.mpf(r) ** r / mpmath.mpf(z) ** (z + s / c)
        )
        return float(mpmath.log(mixture)) + v / c**2 - math.log(2) - u

    theta, A, _ = ridge(X, y, lam)
    return about(theta, A, optimize.brentq(excess, 0, 100 * c * (1 + math.sqrt(z))) + math.sqrt(lam) * M, at)


def cut_by_ball(G, g, c, M, at, greatest=math.inf):
    """The range over {θᵀGθ − 2gᵀθ ≤ c and ‖θ‖ ≤ M}, as the least end over α up to `greatest`."""
    values = np.linalg.eigvalsh(G)
    scale = values[-1] + (abs(c) + 1) / M**2
    least = max(0, -2 * values[0]) + 1e-11 * scale

    def upper(x):
        def end(log_alpha):
            inverse = np.linalg.inv(G + math.exp(log_alpha) * np.eye(len(g)))
            return x @ inverse @ g + math.sqrt(
                max(c + math.exp(log_alpha) * M**2 + g @ inverse @ g, 0) * (x @ inverse @ x)
            )

        span = math.log(least), math.log(max(least, min(greatest, 1e7 * scale)))
        found = optimize.minimize_scalar(end, bounds=span, options={"xatol": 1e-7}).fun
        return min(found, end(span[1]), M * np.linalg.norm(x) if greatest == math.inf else math.inf)

    return np.array([[-upper(-x) for x in at], [upper(x) for x in at]])


def cmm(known, u, X, y, at, sharp=False):
    R, M, _ = constants(known, sharp)
    theta, _, ld = ridge(X, y, (R / M) ** 2)
    return cut_by_ball(X.T @ X, X.T @ y, R**2 * (ld + 2 * u) - (X.T @ y) @ theta, M, at)


def likelihood_ratio(known, u, X, y, at, sharp=False):
    R, M, _ = constants(known, sharp)
    m = np.array([x @ ridge(X[:t], y[:t], (R / M) ** 2)[0] for t, x in enumerate(X)])
    ranks = [0, *(np.linalg.matrix_rank(X[: t + 1], 1e-8) for t in range(len(X)))]
    w = 1.0 - np.diff(ranks)
    return cut_by_ball((X.T * w) @ X, X.T @ (w * y), 2 * R**2 * u + np.sum(w * m * (m - 2 * y)), M, at)


def set_membership(known, u, X, y, at):
    _, M, B = constants(known, False)
    F, h = np.vstack([X, -X]), np.concatenate([B + y, B - y])
    ball = {"type": "ineq", "fun": lambda theta: M**2 - theta @ theta, "jac": lambda theta: -2 * theta}
    limits = [ball] + [{"type": "ineq", "fun": lambda theta: h - F @ theta, "jac": lambda theta: -F}] * bool(len(y))

    def upper(x):
        options = {"jac": lambda theta: -x, "constraints": limits, "method": "SLSQP", "options": {"ftol": 1e-13}}
        return -optimize.minimize(lambda theta: -x @ theta, 0.1 * x, **options).fun

    return np.array([[-upper(-x) for x in at], [upper(x) for x in at]])
