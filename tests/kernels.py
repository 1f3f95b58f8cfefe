"""Runs cells in a real kernel."""

import nbformat
from nbconvert.preprocessors import ExecutePreprocessor


def execute(cells, folder):
    """Each code cell's outputs, as dicts by media type. A cell that raises fails the test."""
    cells = [nbformat.v4.new_code_cell(cell) if isinstance(cell, str) else cell for cell in cells]
    notebook = nbformat.v4.new_notebook(cells=cells)
    kernel = ExecutePreprocessor(timeout=600, shutdown_kernel="immediate")
    kernel.preprocess(notebook, {"metadata": {"path": str(folder)}})
    return [
        [output.get("data") or {"text/plain": output.text} for output in cell.outputs]
        for cell in notebook.cells
        if cell.cell_type == "code"
    ]


def cells_of(notebook):
    return nbformat.reads(notebook, as_version=4).cells


def text(*cells):
    return " ".join(" ".join(output["text/plain"] for cell in cells for output in cell).split())
