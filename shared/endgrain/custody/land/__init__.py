"""The land that a plot claims, held against other plots, its country and the host's map layers."""
