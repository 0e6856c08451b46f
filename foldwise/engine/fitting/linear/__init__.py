"""Linear models, fitted for many splits at once from weighted sums over one table."""
