"""Each student's feedback, and the class's and the term's pages, as pure functions of grades.

Nothing here reads the gradebook or writes a file.
"""
