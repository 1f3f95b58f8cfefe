"""Shift the lower-case letters of one line by the number that is given as an argument."""

import sys

step = int(sys.argv[1])
text = input("Text? ")
print("".join(chr((ord(c) - 97 + step) % 26 + 97) if c.islower() else c for c in text))
