"""The report in a bundle: one model, gathered from the database, and the formats that are rendered from it."""
