"""Decide a whole file, or any iterable of items, within a spend cap and a budget of answers."""

from folkmoot.batch.results import Result, Summary
from folkmoot.batch.run import Progress, Run
from folkmoot.batch.sheet import Sheet
from folkmoot.batch.source import Source
from folkmoot.runs.estimate import Estimate

__all__ = ["Estimate", "Progress", "Result", "Run", "Sheet", "Source", "Summary"]
