"""Writes the objects of a case as a student would write them, for a report."""

from grader.judge.preview import preview
from grader.sandbox.guest.attributes import is_private
from grader.sandbox.guest.recipes import Call, Data, Recipe, Recipes

_MAX_CALLS = 12


def input_lines(arguments: Data, recipes: Recipes) -> list[str]:
    """Return a line for each argument, and for an object a line for each attribute."""
    lines = []
    for name, value in arguments.items():
        recipe = recipes.get(name)
        if recipe is None or "holder" in recipe:
            lines.append(f"{name} = {preview(value)}")
        elif "history" in recipe and ("needs_replay" in recipe or any(map(is_private, value))):
            lines += _history_lines(name, recipe)  # the reference's private names mean nothing to a student
        else:
            lines += [f"{name}.{attribute} = {preview(item)}" for attribute, item in value.items()]
    return lines


def _history_lines(name: str, recipe: Recipe) -> list[str]:
    calls = list(recipe["history"])
    if calls and calls[0]["member"] == "__init__":
        arguments = _arguments_text(calls.pop(0))
    else:
        arguments = ""
    lines = [f"{name} = {recipe['class']}({arguments})", *(call_text(name, c) for c in calls[:_MAX_CALLS])]
    if len(calls) > _MAX_CALLS:
        lines.append(f"... and {len(calls) - _MAX_CALLS} more calls")
    return lines


def call_text(owner: str, call: Call) -> str:
    """Write the use of a member, as in "self.get('a')"."""
    member = f"{owner}.{call['member']}"
    if call["kind"] == "get":
        return member
    if call["kind"] == "set":
        return f"{member} = {_arguments_text(call)}"
    return f"{member}({_arguments_text(call)})"


def _arguments_text(call: Call) -> str:
    texts = []
    for name, value in call["arguments"].items():
        recipe = call["objects"].get(name, {})
        if "class" in recipe:
            text = f"<a {recipe['class']}>"
        else:
            text = preview(value)[:80]
        texts.append(f"{name}={text}" if name in call["keywords"] else text)
    return ", ".join(texts)
