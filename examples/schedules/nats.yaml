# Put a message in a JetStream stream every five minutes. The stream must exist.
#
#   titan connection set bus --url nats://USER:PASSWORD@nats.example.com:4222
#   titan schedule apply nats.yaml
name: refresh-prices
cron: "@every 5m"
missed: skip
action:
  nats:
    connection: bus
    subject: work.prices
    mode: queue
    body: {market: eu}
