name: nightly-etl
description: Every field of a workflow file
version: 1.10
params: {DAY: 20200219, REGION: null}
env: {MODE: no, PAD: 010}
x-patient: &patient {retries: 5, backoff: 90s}
defaults: {retries: 2, timeout: 1h}
project: true
files: ["**/*.py"]
deadline: 2d
concurrency: {key: etl}
on_failure: ./page.sh "$TITAN_FAILED_JOBS"
jobs:
  - id: extract
    command: |
      ./extract.sh "$DAY"
      echo größe
    secrets: {PGPASSWORD: db-password}
    <<: *patient
    retries: 0
  - id: train
    command: [python3, train.py, 1.50]
    depends_on: [extract, extract]
    requirement: [GPU, general]
    each: extract.shards
    priority: 5
    affinity: yes
    delay: 30
    on_lost: fail
    max_losses: unlimited
    concurrency: {key: gpus, limit: 2}
  - id: review
    type: gate
    depends_on: train
    message: Ship it?
  - id: serve
    type: service
    file: serve.py
    args: --title "Daily report"
    depends_on: review
    inputs: {ROWS: extract.rows}
    port: 8080
    health: /healthz
    replicas: 2
  - id: tidy
    command: rm -f "part-$TITAN_ITEM"
    each: {range: 3}
    depends_on: serve
    when: always
    dir: /tmp
    allow_failure: true
