name: nightly
cron: "30 2 * * *"
timezone: Europe/Berlin
missed: all
overlap: queue
jitter: 30s
action:
  start:
    workflow: nightly-etl
    params: {DAY: 010}
    payload: {z: 1.10, a: [010, no, True, ~, "7", <b>]}
