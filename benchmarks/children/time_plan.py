"""Prints the CPU seconds of running an assignment's reference and mistakes on its inputs, without the imports."""

import importlib
import sys
import time
from pathlib import Path

from grader.author.course import Course
from grader.author.planning import build_plan

course, name, *modules = sys.argv[1:]
for module in modules:
    importlib.import_module(module)
started = time.process_time()
build_plan(Course(Path(course)).assignment(name))
print(time.process_time() - started)
