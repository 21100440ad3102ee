"""The code that runs inside the audited interpreter.

It arrives there as source text (see `loader`), so it uses the standard library of Python 3.7 and relative imports only.
"""
