#!/bin/sh
# Installs the project in SOURCE into the folder PREFIX and compiles its kernels: install.sh SOURCE PREFIX [EXTRA]
set -eu
source=$1 prefix=$2 extra=${3:-}

UV_PROJECT_ENVIRONMENT=$prefix/venv uv sync --project "$source" --frozen --no-dev --no-editable --no-cache \
    ${extra:+--extra "$extra"}
find "$prefix/venv" -depth -type d \( -path '*/scipy/*' -o -path '*/sklearn/*' -o -path '*/numba/*' \) -name tests -exec rm -rf {} +
install -m 755 "$source/docker/entrypoint.sh" "$prefix/entrypoint.sh"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp "$source"/profiles/*.toml "$source"/profiles/*.en "$work"
export TMPDIR="$work"
mkdir -p "$prefix/kernels"
"$prefix/entrypoint.sh" build -c "$work/router.toml"
head -n 9 "$source/profiles/documents.jsonl" | "$prefix/entrypoint.sh" route -c "$work/router.toml" >/dev/null
head -n 9 "$source/profiles/documents.jsonl" | "$prefix/entrypoint.sh" translate -c "$work/stand-in.toml" >/dev/null
cp -R "$work"/mt-router-kernels-*/. "$prefix/kernels"
chmod -R a+rX "$prefix"
