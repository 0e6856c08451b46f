"""The fitters that share work across splits. The first that accepts a candidate gets it."""

from foldwise.engine.fitting.fast import FastFitter

FAST_FITTERS: tuple[FastFitter, ...] = ()
