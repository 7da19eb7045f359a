"""One module for each log format. The table in `trajrules.readers.detect.table` lists them."""
