"""What the papers claim, set beside what was measured, with a verdict from the records."""
