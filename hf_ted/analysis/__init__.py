"""Ranking conversations, and the report."""
