"""How the work stands, for people and for Prometheus."""
