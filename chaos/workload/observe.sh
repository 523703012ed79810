# What the jobs execute that report what they were given:
#
#   observe.sh LEDGER LABEL files|secret|secret-output STATUS
#
# It notes the digest of each data file in its workspace, or its secret, which
# it also prints, or prints and puts out, as a careless job would. Then it exits
# with STATUS.
case $3 in
files)
	# A lost attempt may find its workspace removed. Any other fails its run here.
	saw=$(sha256sum data-*) || exit 99
	;;
secret*)
	saw=${PASSWORD:-nothing}
	echo "the password is $saw"
	echo "cannot log in with $saw" >&2
	test "$3" = secret || echo "password=$saw" >>"$TITAN_OUTPUT"
	sleep 0.2 # for a rotation to fall between its start and its end
	;;
esac
while read -r value _; do
	echo "saw $2 $TITAN_JOB $value" >>"$1"
done <<END
$saw
END
exit "$4"
