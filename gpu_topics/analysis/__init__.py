"""Questions asked of fitted topics, each a plain function of `Topics` in a module of its own."""
