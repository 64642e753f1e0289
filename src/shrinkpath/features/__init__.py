"""From raw columns to the design: levels, missing values and bases."""
