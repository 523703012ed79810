# Starts an HTTP service, and a job that calls it once it is ready. Needs python3.
#
#   titan dev examples/service/workflow.yaml
name: factors
params:
  NUMBERS: 360 1001 65537
  LISTEN: 127.0.0.1 # 0.0.0.0 if the client may run on another machine
jobs:
  - id: api
    type: service
    file: server.py
    port: 8642
    health: /healthz

  - id: client
    depends_on: api
    file: client.py
