"""The compiled engine: all that the games share. Each game's folder supplies its own rules."""
