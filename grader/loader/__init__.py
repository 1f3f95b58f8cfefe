"""Finds the answers in a student's untidy files, and runs only the code that they need.

Files become statements. None of the student's code runs in these steps:

    cells        reads a notebook or a script as cells. It is the grader's only notebook reader
    repair       parses a cell, and keeps going after a line that is not Python
    statements   compiles each top-level statement alone; `names` finds the globals that it binds and reads
    given        puts back the hand-out's given code; `classes` makes each graded method a statement
    code_file    holds one file's statements, by the names that they bind and read
    definitions  tells the attempts at a function or a class from other uses of its name
    forbidden    marks the statements that use a name which the assignment does not allow
    submission   holds all of a student's files. It says which has each answer, and which an import means
    needs        finds the statements that an answer needs, in its own file and through its imports

`analysis` then describes the submission to the judge, still without running it:

    written      finds the answers to written questions
    remarks      words the notes for the student, the flags for staff, and why no answer was found
    readings     lists other ways to run a file, for an answer that fails; `state` says when they could differ

Last, `execute` runs the chosen statements one at a time, so that each fails alone. While they run,
`importer` runs the student's modules, and `noop_modules` stands in for plots and progress bars.

docs/students/running.md describes the same rules for students and TAs.
"""
