"""`kabale dataset`: an agent's games, to learn from."""
