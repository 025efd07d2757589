"""The demo: a simulated supply chain through the real system."""
