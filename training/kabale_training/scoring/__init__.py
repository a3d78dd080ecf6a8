"""Scoring agents and solving deals, in chunks that any process or machine can take."""
