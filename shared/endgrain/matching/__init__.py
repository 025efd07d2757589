"""From templates to verdicts: shortlist, verify, decide, group."""
