"""Changing what was claimed for photos, and erasing them. Links and flags follow."""
