"""The method of Wimmer et al., "Two-stage CNN-based wood log recognition" (2021)."""
