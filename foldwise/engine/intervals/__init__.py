"""Confidence intervals as plain formulas: numbers in, a pair of limits out."""
