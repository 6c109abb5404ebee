"""Decide a whole file, or any iterable of items, within a spend cap and a budget of answers."""

from folkmoot.batch.display import Progress
from folkmoot.batch.listing import RunState
from folkmoot.batch.results import Result, Summary
from folkmoot.batch.run import Run
from folkmoot.batch.sheet import Sheet
from folkmoot.batch.source import Source
from folkmoot.measuring.goal import Measured
from folkmoot.runs.estimate import Estimate

__all__ = ["Estimate", "Measured", "Progress", "Result", "Run", "RunState", "Sheet", "Source", "Summary"]
