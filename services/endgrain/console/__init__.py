"""The web console: pages and forms over the API's own functions."""
