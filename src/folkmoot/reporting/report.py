"""The report that a council gives: its figures, which can show themselves in a notebook."""

from __future__ import annotations

from html import escape

from folkmoot.reporting.figures import Figures


class Report(Figures):
    """How a council is doing, on one task or all, in one period or at all times."""

    def _repr_html_(self) -> str:
        """The page of `folkmoot report --html`, in a frame so that its styles leave the notebook alone."""
        from folkmoot.reporting.charts import charts
        from folkmoot.reporting.page import page
        from folkmoot.reporting.words import sections

        html = escape(page("folkmoot report", sections(self), charts(self)))
        settings = 'sandbox="allow-same-origin" style="width:100%;height:48em;border:0"'  # no scripts
        return f'<iframe title="folkmoot report" {settings} srcdoc="{html}"></iframe>'
