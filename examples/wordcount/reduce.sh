# Adds up the counts in a JSON file of {index, item, state, value} and prints
# the TOP most frequent words. With jq, the first two steps are: jq -r '.[].value'
set -eu
tr ',' '\n' < "$1" | awk -F '"' '$2 == "value" { print $4 }' | tr ' ' '\n' |
  awk -F : 'NF { count[$1] += $2 } END { for (word in count) print count[word], word }' |
  sort -k1,1nr -k2 | head -n "$TOP"
