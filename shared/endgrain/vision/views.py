"""What the networks with inputs of a fixed size are shown."""

PITH_VIEW = 224
"""The side of the middle of the half-size texture, which reaches 0.7 radii from the centre. Set by hand: a
wider view finds a pith farther out, but costs time."""
WOOD_VIEW = 160
"""Pixels along each view's side. Set by hand, as detail against time."""
WOOD_REACHES = (0.55, 1.15, 2.2)
"""Each view's width, in face widths: the texture, the face, and what it is a part of. Set by hand; the wood
check is trained for them."""
