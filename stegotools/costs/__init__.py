"""Cost functions. Each returns float32 of shape (2, *cover.shape): +1 first, then -1."""
