"""What is taken out of a conversation before anything is shown or written."""
