import jax


@jax.jit
def ModelNew(x):
    return x + x
