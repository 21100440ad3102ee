"""Compares two traces of the user's code, and finds the roots of what differs.

pairing        lines up the passes of two runs, and says how each pair differs
flow           decides where each difference starts
causes         follows it to all that inherits it
consequences   says whether it matters to the program
roots          makes a finding of each start, in `words`
repeats        marks what varies between two runs in one environment
"""

from .roots import TraceComparison

__all__ = ["TraceComparison"]
