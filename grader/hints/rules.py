"""Lists the hint rules, from the surest evidence to the weakest. The first rule that gives a hint wins."""

import logging
from collections.abc import Callable

from grader.hints import behaviour, declared, exceptions, inputs, patterns
from grader.hints.edits import search
from grader.hints.evidence import Evidence, Hint
from grader.hints.patterns import differences

Rule = Callable[[Evidence], Hint | None]

_VAGUE_PATTERNS = ("constant", "constant_factor")  # They are true, but many faults cause them.


def _pattern_or_its_cause(evidence: Evidence) -> Hint | None:
    """Give the pattern that explains every result or, if it is a vague one, an edit that fixes the code."""
    pattern = patterns.explain_results(evidence)
    if pattern and pattern.name in _VAGUE_PATTERNS:
        return search.edit_that_fixes_it(evidence) or pattern
    return pattern


RULES: list[Rule] = [
    behaviour.returns_none,
    declared.declared_mistake,
    # These name a cause. The two from `search` prove it by running edited code.
    behaviour.only_modifies_argument,
    exceptions.certain_cause,
    behaviour.judges_own_hint,
    behaviour.returns_none_to_properties,
    behaviour.ignores_generator,
    behaviour.choice_without_weights,
    behaviour.broken_gradient,
    search.harmful_epsilon,
    _pattern_or_its_cause,
    search.edit_that_fixes_it,
    # These do not know the cause. They say something true that narrows the search.
    exceptions.clue_from_first_failure,
    behaviour.returns_inside_loop,
    behaviour.missing_step,
    behaviour.unused_argument,
    behaviour.draws_to_one_side,
    behaviour.failed_statistical_test,
    differences.unchanged_argument,
    patterns.describe_results,
    inputs.kind_of_failing_input,
    exceptions.clue,
    differences.describe,
    exceptions.any_exception,
]


def find_hint(evidence: Evidence) -> Hint | None:
    """Return the hint of the first rule that has one. A rule that raises an exception is skipped."""
    if not evidence.failures:
        return None
    for rule in RULES:
        try:
            hint = rule(evidence)
        except Exception:  # rules read whatever a student returned, and no grade may depend on them
            logging.getLogger(__name__).info("The hint rule %s failed.", rule.__name__, exc_info=True)
            continue
        if hint:
            return hint
    return None
