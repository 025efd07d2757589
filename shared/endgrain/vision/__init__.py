"""From a photo to a template: find faces, judge their quality, describe them."""
