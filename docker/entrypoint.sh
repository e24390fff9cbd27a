#!/bin/sh
# Runs gpu-topics as any user, with that user's caches in a folder of their own in the volume.
set -eu
uid=$(id -u)
HOME="${CACHE_VOLUME:-/cache}/$uid"
mkdir -p -m 700 "$HOME" 2>/dev/null || true
# Caches hold code that will be run, so a folder that another user owns will not do.
if [ ! -O "$HOME" ] || [ ! -w "$HOME" ]; then
  echo "User $uid cannot keep caches in $HOME, so they last for this run only." >&2
  HOME=$(mktemp -d)
fi
# torch asks for the user's name, and a number given to --user has none.
export HOME USER="${USER:-user$uid}" NUMBA_CACHE_DIR="${NUMBA_CACHE_DIR:-$HOME/.cache/numba}"
exec gpu-topics "$@"
