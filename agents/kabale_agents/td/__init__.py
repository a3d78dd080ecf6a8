"""The agent `td`, which plays towards the afterstate with the highest learnt value."""
