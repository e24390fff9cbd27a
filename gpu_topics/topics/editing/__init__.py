"""Edits of `Topics`. Each gives a new value, whose words the caller then refreshes."""
