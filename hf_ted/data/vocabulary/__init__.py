"""What the names and values in exports mean: columns, roles, times and ratings. Every stage reads these."""
