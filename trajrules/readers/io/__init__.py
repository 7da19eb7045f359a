"""From bytes to JSON values: files, folders, archives, and the parts they are read in."""
