# Sorts a file in four parts, on as many workers as there are. The files travel as artifacts.
#
#   titan dev examples/sort.yaml
name: sort
params:
  LINES: 100000
jobs:
  - id: split
    command: |
      mkdir -p parts
      awk -v n="$LINES" 'BEGIN { for (i = 0; i < n; i++) print i * 7919 % n > ("parts/" i % 4) }'
    artifacts: [parts]

  - id: sort
    depends_on: split
    each: {range: 4}
    inputs: {PARTS: split/parts} # the path of this job's own copy of the folder
    command: sort -n "$PARTS/$TITAN_ITEM" > sorted.txt
    artifacts: [sorted.txt]

  - id: merge
    depends_on: sort
    inputs: {SORTED: sort/sorted.txt} # a folder with 0/sorted.txt to 3/sorted.txt
    command: |
      set -e
      sort -n -m "$SORTED"/*/sorted.txt > all.txt
      echo "$(grep -c . all.txt) lines, from $(head -n 1 all.txt) to $(tail -n 1 all.txt)"
    artifacts: [all.txt]
