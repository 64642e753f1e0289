"""What a path does and why: its events, bias and variance, and polynomial bases."""
