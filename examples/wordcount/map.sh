# Outputs the words of one file as "WORD:COUNT WORD:COUNT ...".
set -eu
test -r "$1"
counts=$(tr -cs 'A-Za-z' '\n' < "$1" | tr 'A-Z' 'a-z' |
  awk 'NF { count[$1]++ } END { for (word in count) printf "%s:%d ", word, count[word] }')
echo "$1 has $(($(wc -w < "$1"))) words"
echo "counts=$counts" >> "$TITAN_OUTPUT"
