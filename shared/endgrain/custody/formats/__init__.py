"""Files that come in and go out: CSV, GeoJSON, StanForD and EPCIS."""
