# Ask another service for its invoices on the last day of each month.
#
#   titan connection set billing --url https://billing.example.com/api
#   titan schedule apply http.yaml
name: monthly-invoices
cron: "0 18 L * *"
action:
  http:
    connection: billing
    path: /invoices/run
    body: {send: true}
