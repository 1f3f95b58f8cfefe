"""Starts the server whose command is given, reads one page from the address that it prints, and stops it."""

import re
import subprocess
import sys
from urllib.request import ProxyHandler, build_opener

path, *command = sys.argv[1:]
with subprocess.Popen([sys.executable, *command], stdout=subprocess.PIPE, text=True) as server:
    try:
        addresses = (re.search(r"http://127\.0\.0\.1:\S+", line) for line in server.stdout or [])
        print(build_opener(ProxyHandler({})).open(next(filter(None, addresses))[0] + path).read().decode())
    finally:
        server.terminate()
        server.communicate()
