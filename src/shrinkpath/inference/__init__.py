"""How far to trust a fit: stability selection, nested validation, bias and variance."""
