"""Reads what course platforms give, such as downloads and rosters, and writes what they take back."""
