"""Worked examples. Run one from the repository's root: `python -m examples.polynomials`."""
