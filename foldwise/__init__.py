"""Foldwise: how good a model is, how sure that figure is, and why the model errs."""
