# What the jobs of a pipeline execute:
#
#   pipeline.sh LEDGER FILES BYTES LINES [PARENT...]
#
# It notes the digest of its shipped file, and that of each parent's files, which are
# in the folder that $FROM_PARENT names. It prints LINES numbered lines, half a second
# apart, with its secret in each. It leaves FILES random files of BYTES each in a
# folder that has its own name.
set -eu
export LC_ALL=C
ledger=$1 files=$2 bytes=$3 lines=$4
shift 4

note() { echo "note $TITAN_FENCE $1 ${2%% *}" >>"$ledger"; }
digest() { (cd "$1" && sha256sum -- * | sha256sum); }

note shipped "$(sha256sum data-* || echo nothing)"
for parent; do
	eval "folder=\$FROM_$parent"
	note "$parent" "$(digest "$folder" || echo nothing)"
done

line=1
while [ "$line" -le "$lines" ]; do
	[ "$line" -eq 1 ] || sleep 0.5
	echo "line $line of $TITAN_FENCE: the password is $PASSWORD"
	note printed "$line"
	line=$((line + 1))
done

# A lost attempt may still be writing in this workspace, so each has a folder of its own.
mkdir "$TITAN_FENCE"
head -c $((files * bytes)) /dev/urandom | split -b "$bytes" - "$TITAN_FENCE/"
note made "$(digest "$TITAN_FENCE")"
rm -rf "$TITAN_JOB"
mv "$TITAN_FENCE" "$TITAN_JOB"
