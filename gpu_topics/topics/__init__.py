"""`Topics`, the fit that makes it, its words, its edits and its storage."""
