"""The names and rules that the inspector and the rest of envaudit must agree on.

This package also runs inside the audited interpreter, so it needs only Python 3.7.
"""
