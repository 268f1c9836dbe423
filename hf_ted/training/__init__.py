"""Recipes for the Trainer, and what surrounds a run."""
