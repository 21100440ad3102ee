"""Compares two traces of the user's code, and finds the roots of what differs.

pairing    lines up the passes of two runs, and says how each pair differs
flow       decides where each difference starts, and follows it to all that inherits it
roots      puts each start into words, as a finding
    repeats    marks what varies between two runs in one environment
"""

from .roots import TraceComparison

__all__ = ["TraceComparison"]
