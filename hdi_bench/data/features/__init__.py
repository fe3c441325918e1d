"""Features of users and items: their table of numbers, how it is made, and loading it."""
