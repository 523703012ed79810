"""Asks the service for the prime factors of each of NUMBERS."""

import http.client
import json
import os

for number in os.environ["NUMBERS"].split():
    service = http.client.HTTPConnection(os.environ["TITAN_SERVICE_API_ADDR"], timeout=60)
    service.request("GET", "/" + number)
    print(number, "=", " x ".join(map(str, json.load(service.getresponse()))))
