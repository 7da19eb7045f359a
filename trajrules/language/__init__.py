"""From rubric files to a checked rubric, with every mistake located."""
