"""Shell text, read as the commands that it would run. Nothing here runs anything."""
