"""Turns an assignment that `grader import` wrote into a plan, a hand-out and a verdict of `verify`."""
