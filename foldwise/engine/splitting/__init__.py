"""Ways to divide rows. They know nothing of models."""
