"""What leaves endgrain as evidence: exports and dossiers."""
