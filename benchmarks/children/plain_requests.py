"""Makes some requests to the stand-in for Canvas on this machine, and writes some bytes."""

import sys
from http.client import HTTPConnection

port, requests, size = map(int, sys.argv[1:])
for _ in range(requests):
    connection = HTTPConnection("127.0.0.1", port)
    connection.request("GET", "/api/v1/users/self")
    connection.getresponse().read()
    connection.close()
with open("floor.bin", "wb") as file:
    file.write(bytes(size))
