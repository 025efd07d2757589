"""What a receiver or the host decides: proposals, and suppliers' plots."""
