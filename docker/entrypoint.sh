#!/bin/sh
# Runs mt-router with the kernels that install.sh compiled.
set -eu
prefix=$(dirname "$0")

# Compiled code is kept per processor, so name one that is the same when building and running.
if grep -qw avx2 /proc/cpuinfo; then
    export NUMBA_CPU_NAME=x86-64-v3
else
    export NUMBA_CPU_NAME=generic
fi
export NUMBA_CPU_FEATURES=""

# Numba reads a cache only where it could also write, and the root file system may be read-only.
NUMBA_CACHE_DIR=${TMPDIR:-/tmp}/mt-router-kernels-$(id -u)
export NUMBA_CACHE_DIR MPLCONFIGDIR="$NUMBA_CACHE_DIR/matplotlib"
mkdir -p "$NUMBA_CACHE_DIR"
# A running worker maps some of these files, so they are replaced and never overwritten.
cp -R --remove-destination "$prefix/kernels/." "$NUMBA_CACHE_DIR"

exec "$prefix/venv/bin/mt-router" "$@"
