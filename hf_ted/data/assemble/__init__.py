"""Records and a plan to conversations, in one pass. Nothing here imports `detect`."""
