"""The players that value afterstates, `td` and `search`, and the values that they give."""
