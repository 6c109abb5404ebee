"""See `folkmoot.runs.estimate`."""

from folkmoot.runs.estimate import Estimate as Estimate
from folkmoot.runs.estimate import Estimator as Estimator
from folkmoot.runs.estimate import require_prices as require_prices
from folkmoot.runs.estimate import unpriced as unpriced
