"""The search player, and what a move is worth to it. Both see only the observation."""
