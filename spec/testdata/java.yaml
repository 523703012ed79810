name: "model-pipeline"
version: "1.0"
project: true
jobs:
  - id: "prepare"
    type: "RUN"
    file: "scripts/prepare.py"
    args: "--epochs 10 --name 'first try'"
    requirement: "GENERAL"
    depends_on: []
    priority: 10
    delay: 5
    hitl_message: "Start training?"
    max_wait_seconds: 3600
  - id: "train"
    type: "run"
    file: "train.py"
    args: ""
    requirement: "GPU"
    depends_on: ["prepare"]
    affinity: true
  - id: "dashboard"
    type: "SERVICE"
    file: "web.py"
    requirement: null
    port: 9000
