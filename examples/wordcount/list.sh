# Outputs the files in texts/ as a JSON list, for the next job to fan out over.
set -eu
files=$(for file in texts/*; do printf '%s\n' "$file"; done | sed 's/["\\]/\\&/g; s/.*/"&"/' | paste -s -d , -)
echo "files=[$files]" >> "$TITAN_OUTPUT"
