"""An emotion for every turn, and a quality score for every conversation."""
