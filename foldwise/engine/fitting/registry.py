"""The fitters that share work across splits. The first that accepts a candidate gets it."""

from foldwise.engine.fitting import neighbours, trees
from foldwise.engine.fitting.fast import FastFitter
from foldwise.engine.fitting.linear import least_squares, logistic

FAST_FITTERS: tuple[FastFitter, ...] = (
    least_squares.FITTER,
    logistic.FITTER,
    neighbours.FITTER,
    trees.FITTER,
)
