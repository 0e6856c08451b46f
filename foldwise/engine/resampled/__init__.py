"""Inference about a procedure from several splits, whose training sets overlap."""
