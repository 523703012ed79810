# The workflow that start.yaml starts.
#
#   titan workflow apply workflow.yaml
name: nightly-report
params: {REGION: all}
jobs:
  - id: report
    # The date is that of the occurrence, so a backfill reports on past days.
    command: echo "report for $REGION on $TITAN_SCHEDULED_DATE"
