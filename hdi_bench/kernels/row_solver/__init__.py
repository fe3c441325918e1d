"""Solves every row of one factor table, given the other. For `als`, and for fold-in."""
