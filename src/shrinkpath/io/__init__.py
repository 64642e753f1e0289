"""Reading files and data frames. Polars and narwhals load on first use."""
