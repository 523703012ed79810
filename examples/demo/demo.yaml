# What make demo runs. Its two workers have their names as tags, and share no folder.
name: demo
jobs:
  - id: find
    requirement: w1
    command: |
      awk 'BEGIN { for (n = 2; n < 100000; n++) { for (d = 2; d * d <= n && n % d; d++) continue; if (d * d > n) print n } }' > primes.txt
      echo "$TITAN_WORKER wrote the primes below 100000 to primes.txt"
    artifacts: [primes.txt]

  - id: go-on
    type: gate
    depends_on: find
    message: Go on without w1 and the leader?

  - id: count
    requirement: w2
    depends_on: go-on
    inputs: {PRIMES: find/primes.txt}
    command: awk -v worker="$TITAN_WORKER" 'END { print worker " read " NR " primes, and the last is " $1 }' "$PRIMES"
