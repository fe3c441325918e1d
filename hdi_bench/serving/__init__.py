"""One model fitted on a user's ratings: their own ids, folding in, and model files."""
