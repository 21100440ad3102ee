"""The code that runs inside the audited interpreter.

It arrives there as source text (see `loader`), together with `values` and `common`. So it uses
only the standard library of Python 3.7, and relative imports.
"""
