"""Explains exceptions. An exception's text only selects one of the hints below, and is never quoted."""

import re

from grader.hints.evidence import Evidence, Hint

CARET = Hint("caret_for_power", "In Python, ^ is not a power. Write ** instead.")

# By a pattern in the exception's text. The exception alone proves these, so no edit of the code is tried.
_CAUSES = {
    r"^NotImplementedError": Hint(
        "raises_NotImplementedError",
        "It raises NotImplementedError. Is that line left over from the hand-out, or is a function not written yet?",
    ),
    r"^RecursionError": Hint(
        "raises_RecursionError",
        "It calls itself too many times, directly or through another function. When should it stop?",
    ),
    r"^EOFError: EOF when reading": Hint(
        "raises_EOFError", "It calls input() when there is no input to read. Should it ask for any there?"
    ),
    r"for \^:.*float|bitwise_xor": CARET,
    r"Can't call numpy\(\) on Tensor that requires grad": Hint(
        "cut_graph",
        "It passes a tensor to numpy, which cannot keep its gradient. Use torch's own functions everywhere.",
    ),
    r"does not require grad and does not have a grad_fn": Hint(
        "cut_graph",
        "It asks for the gradient of a value that has no graph. Look for .item(), .detach(), no_grad, a new "
        "tensor made from old ones, or a parameter without requires_grad=True.",
    ),
    r"backward through the graph a second time": Hint(
        "graph_used_twice",
        "It calls backward() twice on one graph. Before each backward(), compute again everything that depends on "
        "the parameters.",
    ),
    r"leaf Variable that requires grad is being used in an in-place|modified by an inplace operation": Hint(
        "in_place_on_graph",
        "It changes a tensor in place, and the gradient needs that tensor. Look for -=, *= or a method ending in _.",
    ),
    r"can't optimize a non-leaf Tensor": Hint(
        "not_a_leaf",
        "The optimiser is given a tensor that was computed from another one. Make each parameter a new tensor.",
    ),
    r"before Module.__init__\(\) call|has no attribute '_(modules|parameters|backward_hooks)'": Hint(
        "no_super_init", "A module's __init__ must call super().__init__() before it sets any layer."
    ),
    r"^(NameError|UnboundLocalError)": Hint(
        "",
        "It uses a name that has no value at that point. Check the spelling, and that the name is always set or "
        "imported first.",
    ),
    r"^TypeError: \S+ (takes|missing|got) .*argument": Hint(
        "", "A function is called with the wrong arguments. Compare the call with the function's parameters."
    ),
}

# These only say where to look.
_CLUES = {
    r"^ZeroDivisionError": Hint(
        "raises_ZeroDivisionError",
        "It divides by zero. Should that number be 0 there? If so, what should the answer be?",
    ),
    r"math domain error|expected a (positive|nonnegative) input": Hint(
        "log_of_zero",
        "A function such as math.log or math.sqrt gets a value that it does not accept. Can that value be 0, or "
        "negative?",
    ),
    r"^OverflowError": Hint("", "A number grows too large for its type. Print it. Should it be that large?"),
    r"'(numpy\.)?float\d*' object cannot be interpreted as an integer|indices must be integers.*float": Hint(
        "float_index",
        "It uses a float where an integer is needed. / gives floats, and so does np.zeros without dtype=int.",
    ),
    r"indices must be (of )?integer|only integers, slices|cannot be interpreted as an integer|scalar index": Hint(
        "float_index", "An index or a size is not an integer. Print it and its type."
    ),
    r"truth value of a (Series|DataFrame)": Hint(
        "array_as_condition",
        "It uses a whole column as one condition, as `if`, `and`, `or` and `not` do. "
        "Masks are combined with & or |, each in brackets.",
    ),
    r"^KeyError.*(not in index|None of \[|not found in axis|Columns? not found)": Hint(
        "missing_label",
        "It asks a table for a label that the table does not have. Print its columns and its index. Remember that "
        ".loc takes labels and .iloc takes positions.",
    ),
    r"does not support operation|Could not convert (string )?.* to numeric|agg function failed|"
    r"Cannot perform reduction": Hint(
        "text_in_arithmetic",
        "It does arithmetic on values that are not numbers. Print the type of each column that it uses.",
    ),
    r"Unalignable boolean|identically-labeled|duplicate labels": Hint(
        "labels_do_not_line_up",
        "pandas cannot match the rows by their labels, because the labels differ or are repeated. Print each index.",
    ),
    r"grad can be implicitly created only for scalar": Hint(
        "backward_of_many", "It calls backward() on several numbers. Combine them into one loss first."
    ),
    r"must be Tensor, not|invalid combination of arguments": Hint(
        "not_a_tensor",
        "A torch function gets arguments that it does not accept. Print their types. If one is a plain number, "
        "use the math module for it.",
    ),
    r"Expected tensor for argument .* 'indices'|Expected dtype int|tensors used as indices must be": Hint(
        "float_index", "A tensor that is used as indices has the wrong dtype. It must hold integers (int64)."
    ),
    r"must have the same dtype|expected (scalar type|m1 and m2 to have)": Hint(
        "mixed_dtypes",
        "A tensor has another dtype than the operation needs. Print the dtypes. numpy makes float64, and torch "
        "makes float32.",
    ),
    r"Tensor with \d+ elements cannot be converted|only one element tensors": Hint(
        "array_for_number",
        "A whole tensor is used where one number is needed, as in .item(), float() or the math module.",
    ),
    r"truth value of an array|Boolean value of Tensor": Hint(
        "array_as_condition",
        "It uses a whole array as one condition. Use a mask, np.any or np.all, and combine masks with & or |.",
    ),
    r"inhomogeneous": Hint(
        "ragged_array",
        "It makes one array from pieces of different lengths. Should the lengths be equal, or should the pieces be "
        "joined end to end?",
    ),
    r"Cannot cast (ufunc|array data).*float.*int": Hint(
        "floats_into_integers",
        "It uses floats where only integers fit, as /= or -= on an integer array does. Print the arrays' dtypes.",
    ),
    r"Cannot interpret '[-\d.]+' as a data type": Hint(
        "shape_not_a_tuple",
        "A number is given where numpy expects a dtype. A shape is one argument, a tuple: np.zeros((n, d)).",
    ),
    r"(size|length)-1 arrays can be converted|0-dimensional arrays can be converted|element with a sequence": Hint(
        "array_for_number",
        "A whole array is used where one number is needed, as in float(), the math module or one entry.",
    ),
    r"unhashable type": Hint(
        "unhashable_key",
        "A value such as a list or an array is used as a key, or is put in a set. Print it. Is it the value that you meant?",
    ),
    r"[Pp]robabilities (do not sum to 1|contain NaN|are not non-negative)": Hint(
        "not_a_distribution", "The p that it draws with is not a distribution. Print it and its sum."
    ),
    r"matmul:|shapes cannot be multiplied|not aligned|solve1?:": Hint(
        "",
        "The shapes in a matrix product or a solve do not fit. Print both, for an input whose sizes all differ.",
    ),
    r"must match the size of tensor|is invalid for input of size|Size does not match|broadcast|"
    r"boolean index did not match|cannot reshape|must match exactly|same (number of dim|shape|size)": Hint(
        "",
        "Two shapes must agree, and they do not. Print the shapes on the line that raises the exception, and find "
        "where the wrong one comes from.",
    ),
    r"Dimension out of range|must have the same number of dimensions|"
    r"-dimensional array given|must be square|must be 1- or 2-d|at least two dim|too many indices|"
    r"axis .* out of bounds for array of dim|invalid index to scalar|must be 1-dimensional|too deep": Hint(
        "", "An array has the wrong shape for the line that raises the exception. Print its shape."
    ),
    r"Singular matrix|not positive definite": Hint(
        "",
        "A matrix that it inverts or factors is singular or not positive definite. Is it the right matrix?",
    ),
    r"^IndexError.*out of (range|bounds)": Hint(
        "",
        "An index is out of range. Print the index and the length, and check where each of them comes from.",
    ),
    r"^(IndexError|KeyError|ValueError).*\bempty": Hint(
        "",
        "It takes an item from something that is empty. Should it be empty there? If so, what should happen?",
    ),
    r"^KeyError": Hint(
        "",
        "It looks up a key that the dict or the table does not have. Print the key. Is it in the right form? What "
        "should happen if it is missing?",
    ),
    r"values to unpack|cannot unpack": Hint(
        "", "It unpacks a value into the wrong number of names. Print the value to see which parts it has."
    ),
    r"^AttributeError|object is not (callable|subscriptable|iterable)|has no len\(\)|unsupported operand|"
    r"can only concatenate|can't multiply sequence|not supported between|does not support item": Hint(
        "", "A value does not support what this line does with it. Print the type of each value on the line."
    ),
}


def certain_cause(evidence: Evidence) -> Hint | None:
    """Name the cause of the first failure, if that is an exception that proves it."""
    return _look_up(_CAUSES, evidence.exceptions) if evidence.first_failure_raised else None


def clue_from_first_failure(evidence: Evidence) -> Hint | None:
    """Say where to look, if the first failure is an exception."""
    return clue(evidence) if evidence.first_failure_raised else None


def clue(evidence: Evidence) -> Hint | None:
    """Say what the exceptions mean, whether or not the first failure is one of them."""
    hint = _look_up(_CAUSES, evidence.exceptions) or _look_up(_CLUES, evidence.exceptions)
    if hint is None or evidence.first_failure_raised:
        return hint
    # The message is about a wrong value, so say that this is about something else.
    return hint.about("For other inputs it raises an exception.")


def any_exception(evidence: Evidence) -> Hint | None:
    """Say that it raises an exception where a result is due, and whether it does so for every input."""
    raised = [call for call in evidence.failures if call.raised and not call.must_raise]
    if not raised or evidence.is_variable:
        return None
    if all(call.is_property for call in raised):  # a property may expect another exception, and not a result
        return Hint(
            "",
            "It raises an exception that the check does not expect. What does the line that raises it assume?",
        )
    inputs = "every input that was tried" if len(raised) == len(evidence.calls) else "some inputs"
    return Hint(
        "",
        f"It raises an exception for {inputs}, where it should give a result. What does the line that raises it assume?",
    )


def _look_up(table: dict[str, Hint], texts: list[str]) -> Hint | None:
    """Return the first hint that fits the first exception, and at least half of all the exceptions."""
    for pattern, hint in table.items():
        if texts and re.search(pattern, texts[0]):
            fitting = [text for text in texts if re.search(pattern, text)]
            if 2 * len(fitting) >= len(texts):
                return hint
    return None
