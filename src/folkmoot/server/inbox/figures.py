"""How the dashboard and the admin's pages write and place their numbers."""

import math
from collections.abc import Iterable


def share(value: float | None) -> str:
    """A share with one decimal. Only exactly none or all is shown as such."""
    if value is None:
        return "\N{EN DASH}"
    return f"{value:.0%}" if value in (0, 1) else f"{min(max(value, 0.001), 0.999):.1%}"


def interval(low: float, high: float) -> str:
    """Its ends are rounded outwards, so that it never looks narrower than it is."""
    ends = math.floor(round(low * 1000, 6)) / 10, math.ceil(round(high * 1000, 6)) / 10
    return f"{ends[0]:g}\N{EN DASH}{ends[1]:g}%"


def limit(value: float) -> str:
    """A setting such as the error budget, as it was given."""
    return f"{value * 100:g}%"


def dollars(amount: float) -> str:
    if amount >= 1000:
        return f"${amount:,.0f}"
    return f"${amount:.2f}" if amount >= 0.1 or not amount else f"${amount:.6f}".rstrip("0").ljust(5, "0")


def scale_start(lows: Iterable[float | None]) -> float:
    """Where a scale that ends at 100% must start to hold these intervals, in steps of a tenth."""
    return min(0.9, math.floor(min([low for low in lows if low is not None], default=0) * 10) / 10)


def scale_end(highs: Iterable[float | None]) -> float:
    """Where a scale that starts at 0 must end to hold these shares with room to spare, in steps of 5%."""
    return min(1, math.floor(max(high or 0 for high in highs) * 20 + 1.2) / 20)


def place(value: float, start: float = 0, end: float = 1) -> str:
    """A value's position on a scale, as an SVG length."""
    return f"{min(1, max(0, (value - start) / (end - start))):.1%}"
