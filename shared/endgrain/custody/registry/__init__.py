"""Keeping the records of sites, deliveries, tagged logs and species."""
