"""`benchmark`: agents and deals in, results out."""
