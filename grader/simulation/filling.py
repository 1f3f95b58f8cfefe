"""Fills in a blank script or notebook as a student would."""

import ast
import json
import re

from grader.author.release.notebook import answer_cell
from grader.author.stubs import bound_names
from grader.loader.cells import JsonObject
from grader.loader.written import PLACEHOLDER


def answer_in_script(script: str, name: str, text: str) -> str:
    """Type a written answer into the script. If the script lacks the question, add the answer at its end."""
    answer = f'\n{name} = r"""\n{text}\n"""'
    blank = f'\n{name} = r"""\n{PLACEHOLDER}\n"""'
    if blank in script:
        return script.replace(blank, answer)
    return f"{script}\n{answer}\n"


def answer_in_notebook(notebook: str, name: str, text: str) -> str:
    """Type a written answer into its cell."""
    document = json.loads(notebook)
    for cell in document["cells"]:
        if "".join(cell["source"]) == answer_cell(name):
            cell["source"] = answer_cell(name, text)
    return json.dumps(document, indent=1)


def code_in_notebook(notebook: str, script: str, first_cell: str = "") -> str:
    """Move a script's code into the notebook. Each answer replaces its stub, with its helpers above it."""
    document = json.loads(notebook)
    cells = {cell["id"]: cell for cell in document["cells"]}
    lines = re.split(r"\r?\n", script)
    statements = ast.parse(script).body
    moved = 0  # how many lines of the script are in the notebook so far
    last_filled = cells["imports"]
    filled = set()
    for node in statements:
        for key in {f"stub-{name}" for name in bound_names(node)} & cells.keys():
            code = "\n".join(lines[moved : node.end_lineno]).strip()
            if key in filled:
                code = f"{cells[key]['source']}\n{code}"
            last_filled = cells[key]
            last_filled["source"] = code
            filled.add(key)
            moved = node.end_lineno or moved
    for node in statements:
        if node.lineno > moved:
            # A helper below the last answer must be defined before the checks above it run.
            cell = cells["imports"] if isinstance(node, ast.FunctionDef) else last_filled
            code = "\n".join(lines[moved : node.end_lineno]).strip()
            cell["source"] = "".join(cell["source"]) + f"\n\n\n{code}"
            moved = node.end_lineno or moved
    if first_cell:
        document["cells"].insert(0, code_cell("leftovers", first_cell))
    return json.dumps(document, indent=1)


def code_cell(key: str, code: str) -> JsonObject:
    """Return a code cell that has not been run."""
    return {
        "cell_type": "code",
        "id": key,
        "metadata": {},
        "outputs": [],
        "execution_count": None,
        "source": code,
    }
