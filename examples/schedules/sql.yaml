# Count the last hour's orders, once for every hour, even after an outage.
#
#   titan connection set warehouse --url postgres://USER:PASSWORD@db.example.com/shop
#   titan schedule apply sql.yaml
name: count-orders
cron: "@hourly"
missed: all
action:
  sql:
    connection: warehouse
    statement: |
      insert into hourly_orders (until, orders)
      select until, (select count(*) from orders where placed_at >= until - interval '1 hour' and placed_at < until)
      from cast(current_setting('titan.scheduled_at') as timestamptz) as until
