"""Naming leaves, and learning species."""
