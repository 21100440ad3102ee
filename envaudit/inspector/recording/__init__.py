"""Runs the user's script and writes down its first steps, changing nothing that it can notice."""
