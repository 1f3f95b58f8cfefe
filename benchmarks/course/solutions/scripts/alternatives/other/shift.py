import argparse
from string import ascii_lowercase as letters

parser = argparse.ArgumentParser()
parser.add_argument("step", type=int)
step = parser.parse_args().step % 26
print(input("Line? ").translate(str.maketrans(letters, letters[step:] + letters[:step])))
