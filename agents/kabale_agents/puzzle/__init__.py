"""A game cut down for searching: a few bit masks per position, and direct moves.

The solver searches a puzzle with every card known. The move features and `td` search one in which
unseen cards never appear.
"""
