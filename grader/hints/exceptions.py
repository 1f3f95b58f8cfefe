"""What an exception means. Its text is the student's, so it only chooses among these words and is never quoted."""

import re

from grader.hints.patterns.answers import Hint

_MEANINGS: dict[str, Hint] = {
    r"^NotImplementedError": (
        "raises_NotImplementedError",
        "It reaches `raise NotImplementedError`: a line left over, or a function not written yet.",
    ),
    r"^RecursionError": (
        "raises_RecursionError",
        "It calls itself too deeply, directly or through another function. Where does it stop?",
    ),
    r"^EOFError": (
        "raises_EOFError",
        "It waits for input(). Everything that it needs comes in its arguments.",
    ),
    r"^PermissionError|Operation not permitted|Read-only file system": (
        "not_permitted",
        "Graded code may use files in its working folder. It cannot reach a path outside that folder, change the "
        "hand-out's data, start another process or use the network.",
    ),
    r"for \^:|bitwise_xor": ("caret_for_power", "In Python ^ is not a power. Write ** instead."),
    r"Can't call numpy\(\) on Tensor that requires grad": (
        "cut_graph",
        "It hands a tensor to numpy, which cannot carry its gradient. Use torch's own functions throughout.",
    ),
    r"does not require grad and does not have a grad_fn": (
        "cut_graph",
        "It calls backward() on a value with no graph behind it. Look for .item(), .detach(), no_grad, a new "
        "tensor made from old ones, or a parameter without requires_grad=True.",
    ),
    r"backward through the graph a second time": (
        "graph_used_twice",
        "One graph is run backward twice. Compute afresh, for each backward(), all that depends on the parameters.",
    ),
    r"leaf Variable that requires grad is being used in an in-place|modified by an inplace operation": (
        "in_place_on_graph",
        "It changes in place a tensor that the gradient needs, as -=, *= or a method ending in _ does.",
    ),
    r"can't optimize a non-leaf Tensor": (
        "not_a_leaf",
        "The optimiser is given a tensor that was computed from another. Make each parameter a new tensor.",
    ),
    r"before Module.__init__\(\) call|has no attribute '_(modules|parameters|backward_hooks)'": (
        "no_super_init",
        "A module's __init__ must call super().__init__() before it sets any layer.",
    ),
    r"^(NameError|UnboundLocalError)": (
        "",
        "It uses a name that has no value at that point. Check its spelling, and that every path sets or imports it.",
    ),
    r"^TypeError: \S+ (takes|missing|got) .*argument": (
        "",
        "A function is called with other arguments than it takes. Compare the call with its parameters.",
    ),
}
"""Certain from the exception alone, so no edit of the code is tried."""

_CLUES: dict[str, Hint] = {
    r"^ZeroDivisionError": (
        "raises_ZeroDivisionError",
        "It divides by zero. Should that count or total be 0 there, and if so, what should happen?",
    ),
    r"math domain error|expected a (positive|nonnegative) input": (
        "log_of_zero",
        "It gives math.log or math.sqrt a value outside its domain. Can that value be 0, or negative?",
    ),
    r"^OverflowError": ("", "A number grows too large for its type. Print it: should it be that large?"),
    r"'(numpy\.)?float\d*' object cannot be interpreted as an integer|indices must be integers.*float": (
        "float_index",
        "It uses a float where an integer is needed. / gives floats, and so does np.zeros without dtype=int.",
    ),
    r"indices must be (of )?integer|only integers, slices|cannot be interpreted as an integer|scalar index": (
        "float_index",
        "An index or a size is not an integer. Print it: / gives floats, and so does np.zeros without dtype=int.",
    ),
    r"truth value of a (Series|DataFrame)": (
        "array_as_condition",
        "It uses a whole column as one condition. Use & or | between masks, each in brackets of its own.",
    ),
    r"^KeyError.*(not in index|None of \[|not found in axis|Columns? not found)": (
        "missing_label",
        "It asks a table for a label that the table lacks. Print its columns and index: .loc takes labels, .iloc positions.",
    ),
    r"does not support operation|Could not convert (string )?.* to numeric|agg function failed|Cannot perform reduction": (
        "text_in_arithmetic",
        "It does arithmetic on a column of text. Select the columns of numbers first.",
    ),
    r"Unalignable boolean|identically-labeled|duplicate labels": (
        "labels_do_not_line_up",
        "Two tables whose labels differ or recur are lined up by label. Print both indexes.",
    ),
    r"grad can be implicitly created only for scalar": (
        "backward_of_many",
        "It calls backward() on several numbers. Make one loss of them first.",
    ),
    r"must be Tensor, not|invalid combination of arguments": (
        "not_a_tensor",
        "A torch function gets an argument of a type that it does not take. For a plain number, use the math module.",
    ),
    r"Expected tensor for argument .* 'indices'|Expected dtype int|tensors used as indices must be": (
        "float_index",
        "A tensor of floats is used as indices, which must be integers.",
    ),
    r"must have the same dtype|expected (scalar type|m1 and m2 to have)": (
        "mixed_dtypes",
        "Two tensors of different dtypes meet. Print both dtypes: numpy makes float64, and torch float32.",
    ),
    r"Tensor with \d+ elements cannot be converted|only one element tensors": (
        "array_for_number",
        "A whole tensor stands where one number is needed, as in .item(), float() or the math module.",
    ),
    r"truth value of an array|Boolean value of Tensor": (
        "array_as_condition",
        "It uses a whole array as one condition. Use a mask, np.any or np.all, and & or | between masks.",
    ),
    r"inhomogeneous": (
        "ragged_array",
        "It makes one array of pieces whose lengths differ. Should they be equal, or be joined end to end?",
    ),
    r"Cannot cast (ufunc|array data).*float.*int": (
        "floats_into_integers",
        "It puts floats where only integers fit, as /= or -= on an integer array does. Print the arrays' dtypes.",
    ),
    r"Cannot interpret '.*' as a data type": (
        "shape_not_a_tuple",
        "A number stands where numpy takes a dtype. A shape is one argument: a tuple, in brackets of its own.",
    ),
    r"(size|length)-1 arrays can be converted|0-dimensional arrays can be converted|element with a sequence": (
        "array_for_number",
        "A whole array stands where one number is needed, as in float(), the math module or one entry.",
    ),
    r"unhashable type": (
        "unhashable_key",
        "A list or an array is used as a key, or put in a set. A tuple can be.",
    ),
    r"[Pp]robabilities (do not sum to 1|contain NaN|are not non-negative)": (
        "not_a_distribution",
        "The p that it draws with is not a distribution. Print it and its sum.",
    ),
    r"matmul:|shapes cannot be multiplied|not aligned|solve1?:": (
        "",
        "The shapes in a matrix product or solve do not fit. Print both, on an input whose sizes all differ.",
    ),
    r"must match the size of tensor|is invalid for input of size|Size does not match|"
    r"broadcast|boolean index did not match|cannot reshape|must match exactly|same (number of dim|shape|size)": (
        "",
        "Two shapes that must agree do not. Print the shapes on the line that raises, and trace the odd one back.",
    ),
    r"Dimension out of range|must have the same number of dimensions|"
    r"-dimensional array given|must be square|must be 1- or 2-d|at least two dim|too many indices|"
    r"axis .* out of bounds for array of dim|invalid index to scalar|must be 1-dimensional|too deep": (
        "",
        "An array has another number of axes, or another shape, than the line that raises needs. Print its shape.",
    ),
    r"Singular matrix|not positive definite": (
        "",
        "A matrix that it inverts or factors is singular or not positive definite. Is it the one that you mean?",
    ),
    r"^IndexError.*out of (range|bounds)": (
        "",
        "An index goes past the end. Print it beside the length, and check where each of the two comes from.",
    ),
    r"^KeyError": (
        "",
        "It looks up a key that the dict lacks. Has the key the right form, and what should a missing one give?",
    ),
    r"values to unpack|cannot unpack": ("", "It unpacks a value into more or fewer names than it has parts."),
    r"^AttributeError|object is not (callable|subscriptable|iterable)|has no len\(\)|unsupported operand|"
    r"can only concatenate|can't multiply sequence|not supported between|does not support item": (
        "",
        "A value is not of the type that the line needs, or lacks what is asked of it. Print the types there.",
    ),
}


def meaning(texts: list[str]) -> Hint | None:
    return _common(_MEANINGS, texts)


def clue(texts: list[str]) -> Hint | None:
    return _common(_CLUES, texts)


def _common(table: dict[str, Hint], texts: list[str]) -> Hint | None:
    """What the first exception, which is the one shown, has in common with at least half of them."""
    for pattern, hint in table.items():
        if re.search(pattern, texts[0]) and 2 * sum(bool(re.search(pattern, t)) for t in texts) >= len(texts):
            return hint
    return None
