"""The games as JAX functions. The steps run in the one engine, on the CPU."""

from kabale_env.support.extras import needs_extra

with needs_extra("jax"):
    from kabale_env.jax.env import JaxEnv, Params, State, make

__all__ = ["JaxEnv", "Params", "State", "make"]
