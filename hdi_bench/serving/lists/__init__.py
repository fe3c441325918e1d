"""Lists in the ids of the user: filters, order, labels, explanations and similar items."""
