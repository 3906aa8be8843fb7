"""Tests of a supposed dependency across its repeats. A site is one place in the program; each row is a visit to it."""

import numpy as np

from advisor.core.arrays import Ints, Mask
from advisor.core.groups import median_by

_MOSTLY, _FEWEST_VISITS = 0.8, 2


def recurs(site: Ints, seen: Mask) -> Mask:
    """Whether each row's site shows it more than once, and on most visits."""
    visits = np.bincount(site)
    showing = np.bincount(site[seen], minlength=len(visits))
    return ((showing >= _FEWEST_VISITS) & (showing >= _MOSTLY * visits))[site]


def spread(site: Ints, values: Ints) -> Ints:
    """The median absolute deviation at each row's site."""
    size = int(site.max(initial=0)) + 1
    return median_by(site, np.abs(values - median_by(site, values, size)[site]), size)[site]
