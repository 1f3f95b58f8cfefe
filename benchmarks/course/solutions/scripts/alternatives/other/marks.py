import statistics
import sys


def is_number(line):
    return line.strip().replace(".", "", 1).isdigit()


print("Mean", format(statistics.mean(map(float, filter(is_number, sys.stdin))), ".2f"))
