"""Data that is never in memory all at once: files read in batches, and Dask collections."""
