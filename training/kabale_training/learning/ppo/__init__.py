"""PPO with masked actions, and the networks that it trains."""
