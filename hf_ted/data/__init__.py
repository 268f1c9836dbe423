"""Files and corpora in, conversations out. Nothing here imports torch."""
