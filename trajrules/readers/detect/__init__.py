"""From JSON values to their format, and to the reader of that format."""
