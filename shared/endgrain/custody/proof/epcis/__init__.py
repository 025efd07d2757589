"""Sightings and cuts as EPCIS 2.0 events."""
