"""A baseline: examples/hub-spoke.toml in diffrax under vmap, in single precision, to t = 60.

    diffrax_baseline.py cuda|cpu STARTS

Prints the starts a second at the best of a few batch sizes, without compilation, and to standard error the three
fractions.
"""

import sys
import time

import diffrax
import jax
import jax.numpy as jnp


def field(_time, state, _arguments):
    theta, w, left, left_far, right, right_far = state
    p = jax.nn.sigmoid(2 * theta)
    hub = 1 - left - left_far - right - right_far
    left_gain = 4 * (left - left_far)
    right_gain = 4.4 * right_far - 4 * right
    to_left_far = (2 - 1.9 * p) * left - (0.2 + 5.8 * p) * left_far
    to_right_far = (0.1 + 1.9 * p) * right - (6 - 5.8 * p) * right_far
    return (
        2 * (1 - theta**2) * p * (1 - p) * (left_gain + right_gain + 2 * (w - theta)),
        left_gain + p * (right_gain - left_gain) - 2 * w,
        (4 - 3.8 * p) * hub - left - to_left_far,
        to_left_far,
        (0.2 + 3.8 * p) * hub - right - to_right_far,
        to_right_far,
    )


def label(start):
    controller = diffrax.PIDController(rtol=1e-4, atol=1e-4)
    solution = diffrax.diffeqsolve(
        diffrax.ODETerm(field), diffrax.Tsit5(), 0.0, 60.0, 0.05, tuple(start), stepsize_controller=controller,
        throw=False,
    )
    theta = solution.ys[0][-1]
    return (theta > -0.87083).astype(int) + (theta > 0.74572)


def count_labels(key, starts):
    box_key, law_key = jax.random.split(key)
    box = jax.random.uniform(box_key, (starts, 2), minval=-1) * jnp.array([1, 8.8])
    masses = jax.random.exponential(law_key, (starts, 5))
    law = masses[:, 1:] / masses.sum(axis=1, keepdims=True)
    labels = jax.vmap(label)(jnp.concatenate([box, law], axis=1))
    return (labels[:, None] == jnp.arange(3)).sum(axis=0)


def main():
    backend, most = sys.argv[1], int(sys.argv[2])
    device = jax.devices("cpu" if backend == "cpu" else "gpu")[0]
    run = jax.jit(count_labels, static_argnums=1)
    best = 0
    with jax.default_device(device):
        for starts in (most // 16, most // 4, most):
            run(jax.random.PRNGKey(0), starts).block_until_ready()
            began = time.perf_counter()
            counts = run(jax.random.PRNGKey(1), starts).block_until_ready()
            best = max(best, starts / (time.perf_counter() - began))
    print("diffrax: fractions", *(f"{count / most:.4f}" for count in counts.tolist()), file=sys.stderr)
    print(best)


main()
