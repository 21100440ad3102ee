"""Proves a cause by experiment, for `bisect` and `try`.

mixes        sets of versions; `resolver` makes one consistent, and `hybrids` makes it runnable
laboratory   runs a test from `trials` on each mix once, and counts
search       finds the packages at fault, and `boundaries` the release of each
bisection    `bisect`: from two fingerprints
upgrades     `try`: what would change; `attempt` runs that, and `advice` says what to take
"""
