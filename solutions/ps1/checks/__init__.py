"""The checks of PS1, one module for each group of problems.

A problem's first cases avoid its edges and carry most of its points, so that one missed edge costs
little. A case whose answer is 0 or infinite also makes a call whose answer is not, so that no
constant earns it. Inputs are small enough for plain loops; alternatives/naive.py holds them to that.

The formatter is turned off in these modules, because it would spread each short case and mistake over five lines.
"""
