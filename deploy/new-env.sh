#!/bin/sh
# Writes .env in the current folder, with random secrets for docker-compose.yml.
set -eu

if [ -e .env ]; then
	echo ".env exists and is left alone: the database cannot be read without its master key." >&2
	exit 1
fi

hex() { od -An -N24 -tx1 /dev/urandom | tr -d ' \n'; }
key() { head -c 32 /dev/urandom | base64; }

umask 077
cat >.env <<ENV
MYSQL_PASSWORD=$(hex)
MYSQL_ROOT_PASSWORD=$(hex)
WAGGLE_MASTER_KEY=$(key)
WEBHOOK_SECRET=whsec_$(key)
ENV
echo "Wrote .env. Keep a copy: every restore needs its WAGGLE_MASTER_KEY." >&2
