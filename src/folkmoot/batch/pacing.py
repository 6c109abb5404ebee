"""See `folkmoot.runs.pacing`."""

from folkmoot.runs.pacing import Pacer as Pacer
