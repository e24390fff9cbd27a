"""The words that describe topics."""
