"""One reader for each format that other tools write, and what those readers share."""
