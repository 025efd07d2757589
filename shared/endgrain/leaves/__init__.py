"""Naming tree species from leaves, and refusing the species that were never taught."""
