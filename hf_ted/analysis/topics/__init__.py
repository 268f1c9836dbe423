"""What the conversations were about: from each customer's need, to vectors, to clusters, to names."""
