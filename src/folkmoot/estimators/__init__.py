"""The statistics behind every figure that says how often the council is wrong.

`exact` has bounds for a random sample that is read once. `sequence` has bounds that may be read at any
time, for answers drawn with known unequal chances; it needs NumPy, so import it late.
"""
