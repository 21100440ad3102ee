"""Proves a cause by experiment: hybrid environments, their tests, and the search over them."""
