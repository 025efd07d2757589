"""Taking in leaf photos and lessons, and reading their answers."""
