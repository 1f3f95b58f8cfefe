import copy
import json
from collections import Counter

import numpy as np
import pytest
from hinting import call_of, hint_for
from hypothesis import given, settings
from hypothesis import strategies as st
from values import ADAPTED, PLAIN

from grader import AnyOrder, Close
from grader.core import wire
from grader.core.values import ADAPTERS
from grader.core.values.tensors import Tensor, TorchName
from grader.judge.base import Trial
from grader.judge.preview import describe, preview
from grader.sandbox.host.calls import read_reply

TAGS = ["array", "rows", "dict", "list", "tuple", "set", "bytes", "complex", "code", "handle", "f8", "u1"]
TAGS += list(ADAPTERS)
TREES = st.recursive(
    st.sampled_from([*TAGS, None, True, -1, 0, 1, 2, 0.5, 2**70]),
    lambda inner: (
        st.builds(lambda tag, rest: [tag, *rest], st.sampled_from(TAGS), st.lists(inner, max_size=3))
        | st.lists(inner, max_size=3)
        | st.dictionaries(st.just("key"), inner)
    ),
)


def message(tree, blob=bytes(64)):
    text = tree.encode() if isinstance(tree, str) else json.dumps(tree).encode()
    return wire.LENGTH.pack(len(text)) + text + bytes(-(4 + len(text)) % wire.ALIGNMENT) + blob


def described(value):
    if isinstance(value, np.ndarray):
        return value.dtype, value.shape, value.tobytes()
    if isinstance(value, dict):
        return {key: described(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value), list(map(described, value))
    return value if isinstance(value, set) else repr(value)


def decodes_to_data_or_is_refused(data):
    try:
        value = wire.decode(data)
    except wire.WireError:
        return True
    return len(wire.encode(value)) < 100 + 20 * len(data)


@given(PLAIN)
def test_plain_data_comes_back_the_same(value):
    assert described(wire.decode(wire.encode(value))) == described(value)


def test_ragged_rows_and_strided_arrays_come_back_the_same():
    value = [
        [np.arange(size) for size in range(12)],
        np.arange(12.0).reshape(3, 4).T[::2],
        np.arange(9)[::-2],
    ]
    assert described(wire.decode(wire.encode(value))) == described(value)


@given(PLAIN, st.lists(st.tuples(st.integers(0, 999), st.integers(0, 255)), max_size=3), st.integers(0, 999))
def test_a_damaged_message(value, changes, length):
    data = bytearray(wire.encode(value))
    for index, byte in changes:
        data[index % len(data)] = byte
    assert decodes_to_data_or_is_refused(data) and decodes_to_data_or_is_refused(data[:length])


@given(TREES)
def test_a_made_up_tree(tree):
    assert decodes_to_data_or_is_refused(message(tree))


SAMPLES = [*ADAPTED, Tensor(np.ones((2, 2), np.float32), True), TorchName("cpu"), Counter("ab"), range(3)]
SAMPLE_TREES = [json.dumps(wire.to_tree(sample)) for sample in SAMPLES]
JUNK = st.sampled_from(
    [None, True, -1, 0, 3, 10**40, 10**400, 0.5, "", "category", "M8[s]", "range", "numbers", "../x"]
)
JUNK |= st.sampled_from(
    [{}, ["list", []], ["tuple", []], ["array", "i8", [3], [-9, 0, 9]], ["array", "c8", [], 1]]
)


def slots(tree):
    for key, item in enumerate(tree) if type(tree) is list else ():
        yield tree, key
        yield from slots(item)


@settings(max_examples=4 * settings().max_examples)
@given(st.sampled_from(SAMPLE_TREES), st.data())
def test_a_malformed_table_or_the_like_is_refused_or_can_be_judged_and_shown(text, data):
    tree, right = json.loads(text), wire.from_tree(json.loads(text))
    places = list(slots(tree))
    (holder, key), (other, at) = (places[data.draw(st.integers(0, len(places) - 1))] for _ in range(2))
    holder[key] = data.draw(JUNK | st.just(copy.deepcopy(other[at])))
    try:
        got = wire.from_tree(tree)
    except (ValueError, TypeError, LookupError, OverflowError):  # what `decode` makes a WireError of
        return
    assert preview(got) is not None and describe(got) and wire.encode(got)
    for expected in right, np.ones(3), {"a": 1}, [1, "a"]:
        trial = Trial({}, expected, ["result"])
        if Close().compare(got, trial).failure_kind and AnyOrder().compare(got, trial).failure_kind:
            hint = hint_for([call_of(got, expected, parts=["result"])])
            assert hint is None or hint.text


@pytest.mark.parametrize(
    "tree",
    [
        ["exact", "Fraction", "1e999999999"],
        ["container", "range", ["list", [0, 10**15, 1]], None],
        ["container", "defaultdict", {}, "eval"],
        ["time", "datetime", 0, "../../etc/passwd", "datetime", "us"],
        ["other array", ["list", []], ["tuple", [10**9, 0]], "O"],
        ["tensor", ["list", [1]], False, False, False],
        ["torch", "torch.load"],
        ["table", ["list", []], ["list", []], ["list", []], False],
        ["array", "O", [1], None],
        ["array", "f8", [10**12], None],
        ["array", "f8", [-1], None],
        ["array", "f8", [0, 10**12], None],
        ["list", [["array", "f8", [8], None]] * 2],
        ["bytes", -1, None],
        ["set", [k * (2**61 - 1) for k in range(1000)]],
        '["list",[' * 50 + "]]" * 50,
        "[" * 100_000,
        "9" * 100_000,
    ],
    ids=lambda tree: str(tree)[:30],
)
def test_a_message_that_would_cost_the_judge_is_refused(tree):
    with pytest.raises(wire.WireError):
        wire.decode(message(tree))


@given(st.dictionaries(st.sampled_from(["value", "printed", "modified", "exception", "text", "at"]), PLAIN))
def test_any_reply_is_a_value_or_a_failure(fields):
    reply = read_reply(fields, [{"file": "ps1.py", "cell": None, "line": 9}])
    assert (reply.failure is None) == ("value" in fields)
    assert type(reply.text) is type(reply.printed) is str
