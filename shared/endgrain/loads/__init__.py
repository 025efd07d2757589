"""Photos of piles: measuring their faces, counting each log once, and drawing the answer."""
