"""The words, errors and small tools that every part of endgrain uses."""
