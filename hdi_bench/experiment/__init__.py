"""A config becomes jobs, and jobs become records."""
