"""A sample of records to a plan. Each module fills in one part of it, and leaves what the user gave as it is."""
