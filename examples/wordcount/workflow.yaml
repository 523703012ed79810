# Map-reduce: finds the most frequent words of the files in texts/.
#
#   titan dev examples/wordcount/workflow.yaml --param TOP=3
name: wordcount
project: true # ship this folder to every worker that runs one of the jobs
params:
  TOP: 5
env: {LC_ALL: C}
jobs:
  - id: list
    command: sh list.sh

  - id: map
    depends_on: list
    each: list.files
    command: sh map.sh "$TITAN_ITEM"

  - id: reduce
    depends_on: map
    inputs: {COUNTS: map.counts}
    command: sh reduce.sh "$COUNTS"
