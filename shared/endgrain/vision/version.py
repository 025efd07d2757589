"""Names the models that make templates. Templates of different versions are never compared."""

TEMPLATE_VERSION = "3"
"""Change it with the patch, the descriptors or the template's layout."""
