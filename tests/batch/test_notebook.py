"""The example notebook, run in a real kernel."""

import re
from pathlib import Path

import nbformat
from nbclient import NotebookClient

NOTEBOOK = Path(__file__).parents[2] / "examples" / "label_a_frame.ipynb"


def test_the_notebook_shows_progress_and_a_summary_and_labels_its_frame(tmp_path):
    notebook = nbformat.read(NOTEBOOK, as_version=4)
    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = {cell.source.splitlines()[-1]: cell.outputs for cell in notebook.cells if "outputs" in cell}
    bar, summary = outputs["run.decide(tickets, options=list(TOPICS))"]
    assert '<progress value="2000" max="2000">' in bar.data["text/html"]
    assert "held for a later round" in summary.data["text/html"]
    assert "&lt;table" in outputs["council.report()"][0].data["text/html"]
    [printed] = outputs["council.close()"]
    decided, wrong = re.match(r"(\d+) of 2000 decided by the panel, ([\d.]+)%", printed.text).groups()
    assert int(decided) > 1000 and float(wrong) < 7
