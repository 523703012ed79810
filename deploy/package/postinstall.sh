#!/bin/sh
set -e
[ "$1" = configure ] || exit 0

getent passwd titan >/dev/null ||
	useradd --system --user-group --home-dir /var/lib/titan-server --shell /usr/sbin/nologin titan
getent passwd titan-job >/dev/null ||
	useradd --system --user-group --home-dir /var/lib/titan-job --create-home --shell /usr/sbin/nologin titan-job

# Nothing is started or restarted here: servers must restart one at a time.
if [ -d /run/systemd/system ]; then
	systemctl daemon-reload
fi
