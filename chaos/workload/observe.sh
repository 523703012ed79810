# What the jobs execute that report what they were given:
#
#   observe.sh LEDGER LABEL files|secret STATUS
#
# It notes the digest of each data file in its workspace, or its secret, which
# it also prints as a careless job would. Then it exits with STATUS.
case $3 in
files)
	# A lost attempt may find its workspace removed. Any other fails its run here.
	saw=$(sha256sum data-*) || exit 99
	;;
secret)
	saw=${PASSWORD:-nothing}
	echo "the password is $saw"
	echo "cannot log in with $saw" >&2
	;;
esac
while read -r value _; do
	echo "saw $2 $TITAN_JOB $value" >>"$1"
done <<END
$saw
END
exit "$4"
