#!/bin/sh
set -e

# The data folders, the credentials and the accounts stay, even on a purge.
if [ "$1" = remove ] && [ -d /run/systemd/system ]; then
	systemctl disable --now titan-worker.service titan-server.service
fi
