#!/usr/bin/env bash
# Installs kernelrace with no extras into a fresh environment, and uses it from a read-only folder outside the checkout.
#
#   scripts/check_install.sh wheel|git PYTHON [ARGUMENTS OF kernelrace run]
#
# `git` takes the last commit. UV_RESOLUTION=lowest-direct tries the version floors.
set -euo pipefail
cd "$(dirname "$0")/.."
uv=$(python3 -c "import run; print(run.find_uv())")
scratch=$(mktemp -d)
trap 'chmod -R u+w "$scratch"; rm -rf "$scratch"' EXIT

if [ "$1" = wheel ]; then
    UV_RESOLUTION=highest "$uv" build --quiet --out-dir "$scratch"  # from the source archive, which checks that too
    source=$(echo "$scratch"/*.whl)
else
    source="git+file://$PWD"
fi
cd "$scratch"
"$uv" venv --quiet --python "$2" env
"$uv" pip install --quiet --compile-bytecode --python env "$source"
test "$(find env -path '*/kernelrace*/py.typed' | wc -l)" = 5
test -n "$(find env -path '*/kernelrace-*/LICENSE')"
env/bin/kernelrace new mine >/dev/null

mkdir home
chmod -R a-w env home
cd home
# Root may write anywhere, unless it gives that up.
as_user=$([ "$(id -u)" != 0 ] || echo "setpriv --bounding-set=-dac_override")
export HOME=$PWD XDG_CACHE_HOME=$PWD/cache XDG_DATA_HOME=$PWD/data TMPDIR=$scratch
unset KERNELRACE_CACHE
$as_user ../env/bin/kernelrace doctor --no-measure | grep "cuda .*pip install"
$as_user ../env/bin/kernelrace run "${@:3}" --require python,numba | tail -n 4
test -z "$(ls -A)"
