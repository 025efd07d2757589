"""Fits the models that ship with endgrain."""
