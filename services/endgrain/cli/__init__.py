"""The `endgrain` command. Commands import what is heavy when they run, so that start-up stays quick."""
