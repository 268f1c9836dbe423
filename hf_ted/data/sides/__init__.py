"""Who the customer is. `settle.py` gives the order in which the evidence counts."""
