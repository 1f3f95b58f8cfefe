"""Carries the state of every generator to a stand-in and back.

The reference then draws the numbers that a right answer would have drawn, and the student's code goes on from there.
"""

import json
from typing import Any, TypedDict

import numpy as np

from grader.sandbox.guest.randomness import GlobalStates, global_states, set_global_states


class States(TypedDict):
    shared: GlobalStates
    given: dict[str, str]  # of each generator among the arguments, by its position, as JSON


def states_of(generators: dict[str, np.random.Generator]) -> States:
    """Return the states of the global generators and of these, as plain data."""
    given = {
        position: json.dumps(generator.bit_generator.state) for position, generator in generators.items()
    }
    return States(shared=global_states(), given=given)


def adopt_states(states: States) -> dict[str, np.random.Generator]:
    """Take on another process's global states, and return a copy of each generator that it was given."""
    set_global_states(states["shared"])
    generators = {}
    for position, state in states["given"].items():
        generators[position] = np.random.default_rng(0)
        generators[position].bit_generator.state = json.loads(state)
    return generators


class RandomStates:
    """The student's generators, as they were when a stand-in was called with these arguments."""

    def __init__(self, arguments: list[Any]) -> None:
        self._arguments = arguments
        self._generators = {
            str(position): argument
            for position, argument in enumerate(arguments)
            if isinstance(argument, np.random.Generator) and type(argument.bit_generator) is np.random.PCG64
        }
        self.data = states_of(self._generators)
        self._has_moved_on = False

    def without_generators(self) -> list[Any]:
        """Return the arguments, with None in place of each generator whose state is carried."""
        return [None if str(at) in self._generators else value for at, value in enumerate(self._arguments)]

    def move_on(self, after: States) -> None:
        """Go on from where the reference stopped. A gradient repeats the call later, which must change nothing."""
        if self._has_moved_on:
            return
        self._has_moved_on = True
        set_global_states(after["shared"])
        for position, generator in self._generators.items():
            generator.bit_generator.state = json.loads(after["given"][position])
