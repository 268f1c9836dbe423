"""Counts over all the conversations, and what they show beyond chance."""
