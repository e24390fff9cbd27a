"""Topic modelling for millions of documents on one GPU node, or on a laptop."""
