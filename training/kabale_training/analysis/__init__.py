"""Solving deals, finding where games were lost, reviewing them, and advice."""
