"""Read records and logs, merge them, and compare them."""
