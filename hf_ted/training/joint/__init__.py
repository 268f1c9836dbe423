"""Training TED and HAN together, on one encoder."""
