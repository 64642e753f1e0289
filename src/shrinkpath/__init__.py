"""Regularized regression: the whole path, lambda chosen well, every fit checked."""
