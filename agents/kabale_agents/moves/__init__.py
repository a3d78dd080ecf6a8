"""The players that score each legal move by its hand-made features: `heuristic` and `ppo`."""
