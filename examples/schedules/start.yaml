# Start a run of a named workflow at 02:30 every night, Berlin time.
#
#   titan workflow apply workflow.yaml
#   titan schedule apply start.yaml
#   titan schedule trigger nightly-report
name: nightly-report
cron: "30 2 * * *"
timezone: Europe/Berlin
overlap: skip
action:
  start:
    workflow: nightly-report
    params: {REGION: eu}
