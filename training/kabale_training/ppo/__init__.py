"""Training with MaskablePPO."""
