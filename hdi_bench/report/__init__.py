"""Records become summaries, significance, tables, figures and verdicts on the papers' claims."""
