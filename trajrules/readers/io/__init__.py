"""From bytes to JSON values: files, archives, and the files that a log refers to."""
