"""The default pipeline's networks in PyTorch, which trains them and runs them on a GPU."""
