"""Phrases that recur in documents: how they are found, counted and ranked as titles."""
