"""XLA fuses all of it into one reduction."""

# entry: forward

import jax
import jax.numpy as jnp


@jax.jit
def forward(x: jax.Array) -> jax.Array:
    return jnp.sum(jnp.sin(x) * jnp.exp(-x * x) + jnp.log1p(jnp.abs(x)))
