"""The network that outlines log faces."""
