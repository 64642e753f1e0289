"""A fit for people to read: its summary, its notes and its report."""
