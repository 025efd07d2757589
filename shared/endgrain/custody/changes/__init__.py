"""The list of changes, from which another system keeps its copy of the answers."""
