"""One reader per public data set; each returns a manifest."""
