"""What the networks with inputs of a fixed size are shown."""

PITH_VIEW = 224
"""The side of the middle of the half-size texture, which reaches 0.7 radii from the centre."""
WOOD_VIEW = 160
WOOD_REACHES = (0.55, 1.15, 2.2)
"""Each view's width, in face widths: the texture, the face, and what it is a part of."""
