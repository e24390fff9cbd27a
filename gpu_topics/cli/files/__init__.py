"""Reads the files that people have, and writes results, with every cell as it was."""
