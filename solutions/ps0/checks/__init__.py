"""The checks of PS0.

A problem's first case avoids its edges and carries most of its points. A case whose answer is a truth
value, 0 or infinite also makes a call with another answer, so that no constant earns it.

The formatter is turned off in these modules, because it would spread each short case and mistake over five lines.
"""
