"""Runs the user's own script, and writes down its first steps. It must change nothing that the script can notice."""
