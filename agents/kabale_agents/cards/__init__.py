"""Learning from the cards alone. Importing this imports torch."""

from kabale_env.support.extras import needs_extra

with needs_extra("train"):
    from kabale_agents.cards.encoding import CardEncoder, Encoding
    from kabale_agents.cards.network import CardNetwork

__all__ = ["CardEncoder", "CardNetwork", "Encoding"]
