"""The checks of PS2, one module for each group of problems.

A problem's first case avoids its edges and carries most of its points, so that one missed edge costs little.
The formatter is turned off in these modules, because it would spread each short case and mistake over five lines.
"""
