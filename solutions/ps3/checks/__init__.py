"""The checks of PS3, one module for each group of problems.

A problem's first cases avoid its edges and carry most of its points. `Gradients()` judges each value and then
its gradient, so no case has to ask for one. Inputs are small enough for plain loops over tensors' entries.

The formatter is turned off in these modules, because it would spread each short case and mistake over five lines.
"""
