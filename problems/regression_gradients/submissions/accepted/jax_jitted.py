"""Lets JAX differentiate the loss."""

# entry: forward

import jax
import jax.numpy as jnp


@jax.jit
def forward(x: jax.Array, y: jax.Array, w: jax.Array, b: jax.Array) -> tuple[jax.Array, jax.Array]:
    return jax.grad(lambda w, b: jnp.mean((x @ w + b - y) ** 2), argnums=(0, 1))(w, b)
