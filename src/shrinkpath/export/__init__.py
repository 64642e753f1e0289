"""A model as SQL, built as sqlglot expressions so that names and levels stay text."""
