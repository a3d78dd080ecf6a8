"""Deals: drawing them from seeds, and reading and writing them."""
