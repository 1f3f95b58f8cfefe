import re
from datetime import time


def main():
    found = None
    while not found:
        found = re.fullmatch(r"(2[0-3]|[01]?\d):([0-5]\d)", input("Clock? "))
    print(time(int(found[1]), int(found[2])).strftime("%I:%M %p").lstrip("0"))


if __name__ == "__main__":
    main()
