"""Proves the cause by experiment: hybrid environments, the tests that they are put to, and the search over them."""
