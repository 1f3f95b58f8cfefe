"""Gives `CodeFile` its former name, which `notebooks` still imports."""

from grader.loader.code_file import CodeFile

Program = CodeFile
