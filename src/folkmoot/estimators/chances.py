"""Group the chances of a spot check into bands, so that their sums take a fixed amount of room."""

from __future__ import annotations

import math
from functools import lru_cache

# Cases are grouped by their odds against a spot check, in this many bands to each doubling.
BANDS_PER_DOUBLING = 8
LOWEST_BAND = -8 * BANDS_PER_DOUBLING
_HIGHEST_ODDS = 1e12


def odds_against(chance: float) -> float:
    """How many cases decided alone one spot check stands for."""
    return min((1 - chance) / chance, _HIGHEST_ODDS)


@lru_cache(maxsize=4096)
def band_of(chance: float) -> int:
    odds = odds_against(chance)
    return max(LOWEST_BAND, math.ceil(math.log2(odds) * BANDS_PER_DOUBLING)) if odds else LOWEST_BAND
