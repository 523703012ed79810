# Counts the primes below LIMIT in 16 slices, on as many workers as there are.
#
#   titan dev examples/primes.yaml
#   titan dev examples/primes.yaml --param LIMIT=1000000
name: primes
params:
  LIMIT: 200000
defaults: {retries: 1, timeout: 10m}
jobs:
  - id: count
    each: {range: 16}
    command: |
      set -e
      from=$((LIMIT * TITAN_ITEM / 16)) to=$((LIMIT * (TITAN_ITEM + 1) / 16))
      primes=$(awk -v from="$from" -v to="$to" 'BEGIN {
        for (n = from + 0; n < to + 0; n++) {
          if (n < 3 || n % 2 == 0) { found += n == 2; continue }
          for (d = 3; d * d <= n && n % d; d += 2) continue
          found += d * d > n
        }
        print found + 0
      }')
      echo "$primes primes from $from to $to"
      echo "primes=$primes" >> "$TITAN_OUTPUT"

  - id: add
    depends_on: count
    inputs: {SLICES: count.primes} # a JSON file with the output of each slice
    command: |
      total=$(tr ',' '\n' < "$SLICES" | awk -F '"' '$2 == "value" { sum += $4 } END { print sum + 0 }')
      echo "total=$total" >> "$TITAN_OUTPUT"

  - id: report
    depends_on: add
    inputs: {TOTAL: add.total}
    command: echo "There are $TOTAL primes below $LIMIT."
