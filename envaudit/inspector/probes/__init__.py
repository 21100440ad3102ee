"""Probe families, named `<library>_<subject>`, and the inputs that they share. See `inspector.probe`."""
