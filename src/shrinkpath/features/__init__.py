"""From raw columns to the design: levels, missing values, dates and bases."""

from shrinkpath.features.design import Features as Features
