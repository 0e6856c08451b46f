"""Confidence intervals as plain formulas: numbers in, a pair of limits out."""

from foldwise.engine.intervals import auc, guarantees, proportions

__all__ = ["auc", "guarantees", "proportions"]
