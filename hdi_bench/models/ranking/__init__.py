"""Models that rank items from each user's history, and predict no ratings."""
