"""Measures accuracy on labelled photos."""
