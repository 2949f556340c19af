"""Turn a matrix into cells, and an install into runs. Nothing here looks at the machine."""
