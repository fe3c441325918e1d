"""Draws every row of one factor table given the other, a lane at a time. For `auto`."""
