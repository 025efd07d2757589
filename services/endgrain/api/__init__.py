"""The HTTP services: the API, and Flower."""
