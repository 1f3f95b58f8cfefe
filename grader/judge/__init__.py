"""Decides whether a value is right, and if it is not, which kind of failure that is.

A judge sees plain data only, and knows nothing of processes or files. To add a way of judging, subclass
`base.Judge`. Explaining why an answer is wrong is the job of `grader.hints`.
"""
