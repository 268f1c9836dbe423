"""The summary, the tables, and the folder that they are written to."""
