"""Figures: `charts` says what each shows, and `drawing` alone knows matplotlib."""
