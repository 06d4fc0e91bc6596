#!/usr/bin/env bash
# Installs the last commit, with no extras, from a wheel and from a git URL, and runs the demo outside the checkout.
# The second install is read-only, with no writable home. It downloads the dependencies, so it takes a few minutes.
set -euo pipefail
repo=$(git -C "$(dirname "$0")" rev-parse --show-toplevel)
scratch=$(mktemp -d)
trap 'chmod -R u+w "$scratch"; rm -rf "$scratch"' EXIT
unset DARARO_DATA_DIR PYTHONPATH NUMBA_CACHE_DIR XDG_CACHE_HOME XDG_CONFIG_HOME

python3 -m venv "$scratch/venv"
bin=$scratch/venv/bin
git clone -q "$repo" "$scratch/clone"
"$bin/pip" wheel -q --no-deps -w "$scratch" "$scratch/clone"
rm -rf "$scratch/clone"

demo() {
    cd "$(mktemp -d -p "$scratch")"
    "$@" init
    "$@" sweep demo.yaml --out results
    "$@" report results
    "$@" report results --format html --out page.html
    "$@" fit wdbc --attack l2:0.1 --worst-case worst.csv
    "$@" attack model.json wdbc
    "$@" predict model.json wdbc --out scores.csv
}

"$bin/pip" install -q "$scratch"/dararo-*.whl
demo "$bin/dararo"
refusal=$("$bin/dararo" fit wdbc --solver mosek 2>&1) && exit 1
grep 'pip install' <<<"$refusal"

"$bin/pip" uninstall -qy dararo
find "$scratch/venv" -name '*.nb[ic]' -delete
"$bin/pip" install -q "git+file://$repo"
mkdir "$scratch/home"
chmod -R a-w "$scratch/venv" "$scratch/home"
confined=(env "HOME=$scratch/home")
if [ "$(id -u)" = 0 ]; then confined+=(setpriv --bounding-set=-dac_override); fi  # or root ignores permissions
"${confined[@]}" test ! -w "$scratch/venv/lib"
demo "${confined[@]}" "$bin/dararo"
echo "Both installs ran the demo."
