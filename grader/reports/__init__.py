"""Makes each student's feedback and the class's page, as pure functions of grades.

Nothing here reads the gradebook or writes a file.
"""
