"""The alternatives that scripts/benchmark.py times. Each returns a function that plays its rounds once."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

DELTA, VARIANCE = 0.05, 0.05**2
SPIKE_RATE = VARIANCE / (1 + VARIANCE)


def problem(dimension: int, arms: int) -> tuple[Any, Any, Any]:
    rng = np.random.default_rng(0)
    vectors = rng.standard_normal((arms + 1, dimension))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return rng, vectors[1:], vectors[1:] @ vectors[0]


def spike(rng: np.random.Generator) -> float:
    return -1.0 if rng.random() < SPIKE_RATE else VARIANCE


def numpy_loop(dimension: int, arms: int, rounds: int) -> Callable[[], object]:
    """Abbasi-Yadkori's OFUL as a textbook writes it, with Sherman–Morrison updates."""
    rng, features, means = problem(dimension, arms)

    def play() -> None:
        inverse, b, log_det = np.eye(dimension), np.zeros(dimension), 0.0
        for _ in range(rounds):
            radius = math.sqrt(log_det - 2 * math.log(DELTA)) + 1
            squares = np.einsum("kd,kd->k", features @ inverse, features)
            action = np.argmax(features @ (inverse @ b) + radius * np.sqrt(squares))
            x = features[action]
            z = inverse @ x
            inverse -= np.outer(z, z) / (1 + squares[action])
            log_det += math.log1p(squares[action])
            b += (means[action] + spike(rng)) * x

    return play


def coba_linucb(dimension: int, arms: int, rounds: int) -> Callable[[], object]:
    from coba.learners import LinUCBLearner

    rng, features, means = problem(dimension, arms)
    actions = [tuple(row) for row in features.tolist()]
    mean_of = dict(zip(actions, means, strict=True))

    def play() -> None:
        learner = LinUCBLearner(alpha=1, features=["a"])
        for _ in range(rounds):
            action, probability = learner.predict(None, actions)[:2]
            learner.learn(None, action, mean_of[action] + spike(rng), probability)

    return play


def contextualbandits_linreg(dimension: int, arms: int, rounds: int) -> Callable[[], object]:
    from contextualbandits.linreg import LinearRegression

    rng, features, means = problem(dimension, arms)

    def play() -> None:
        model = LinearRegression(lambda_=1.0, fit_intercept=False, method="sm", use_float=False)
        model.fit(features[:1], means[:1])
        for _ in range(rounds):
            action = int(np.argmax(model.predict_ucb(features, alpha=1.0)))
            model.partial_fit(features[action : action + 1], means[action : action + 1] + spike(rng))

    return play


# Ways to write the JAX loop: (runs in a vmap, whether arms lie along the last axis, whether products are spelt out
# as a multiply and a sum, which XLA can fuse). The benchmark keeps the fastest for each cell.
JAX_VARIANTS = [(runs, last, fused) for runs in (256, 32) for last in (False, True) for fused in (False, True)]


def jax_oful(
    dimension: int, arms: int, fresh: bool, runs: int, rounds: int, variant: tuple[int, bool, bool]
) -> Callable[[], Any]:
    """jit(vmap(scan)) in float64, with O(Kd) width updates for fixed arms and float32 draws for fresh ones."""
    import jax

    jax.config.update("jax_enable_x64", True)
    jnp, random = jax.numpy, jax.random
    batch, arms_last, fused = variant
    axis = 0 if arms_last else 1  # of the features

    def draw(key: Any) -> Any:
        shape = (dimension, arms) if arms_last else (arms, dimension)
        normals = random.normal(key, shape, jnp.float32).astype(jnp.float64)
        return normals * jax.lax.rsqrt((normals**2).sum(axis=axis, keepdims=True))

    def dots(features: Any, vector: Any, axis: int = axis) -> Any:
        if fused:
            return (features * jnp.expand_dims(vector, 1 - axis)).sum(axis=axis)
        return features @ vector if axis else vector @ features

    def run(key: Any) -> Any:
        theta_key, arm_key, noise_key = random.split(key, 3)
        theta = random.normal(theta_key, (dimension,))
        theta /= jnp.linalg.norm(theta)
        noises = jnp.where(random.uniform(noise_key, (rounds,), jnp.float32) < SPIKE_RATE, -1.0, VARIANCE)
        first = draw(arm_key)
        first_means = dots(first, theta)

        def step(state: Any, inputs: Any) -> tuple[Any, Any]:
            inverse, estimate, squares, log_det, regret = state  # `estimate` is θ̂, or its means if arms are fixed
            noise, t = inputs
            features, truth, means = first, first_means, estimate
            if fresh:
                features = draw(random.fold_in(arm_key, t))
                truth, means = dots(features, theta), dots(features, estimate)
                squares = (features * (inverse @ features if arms_last else features @ inverse)).sum(axis=axis)
            action = jnp.argmax(means + (jnp.sqrt(log_det - 2 * math.log(DELTA)) + 1) * jnp.sqrt(squares))
            z = dots(inverse, features[:, action] if arms_last else features[action], 1)
            gain = 1 / (1 + squares[action])
            cross = z if fresh else dots(features, z)
            estimate += gain * (truth[action] + noise - means[action]) * cross
            squares = state[2] if fresh else squares - gain * cross**2
            regret += truth.max() - truth[action]
            return (inverse - gain * jnp.outer(z, z), estimate, squares, log_det - jnp.log(gain), regret), None

        start = (jnp.eye(dimension), jnp.zeros(dimension if fresh else arms), jnp.ones(arms), 0.0, 0.0)
        return jax.lax.scan(step, start, (noises, jnp.arange(rounds)))[0][-1]

    keys = random.split(random.key(0), runs)
    batch = min(batch, runs)
    compiled = jax.jit(jax.vmap(run)).lower(keys[:batch]).compile()
    return lambda: np.concatenate([compiled(keys[start : start + batch]) for start in range(0, runs, batch)])
