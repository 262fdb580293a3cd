#!/bin/sh
# What `make demo` shows. It uses a daemon of its own, and leaves nothing behind.
# Usage: demo.sh BUILD_FOLDER
set -eu

PATH="$1/bin:$1/examples:$PATH"
METALD_HOME=$(mktemp -d)
export METALD_HOME
unset METALD_SOCKET METALD_BIN
cd "$(dirname "$0")"

clean_up() {
    metalctl stop 2>/dev/null || true
    rm -rf "$METALD_HOME"
}
trap clean_up EXIT
trap 'exit 130' INT TERM

show() {
    printf '\n$ %s\n' "$1"
    eval "$1" 2>&1
}

echo "The first command starts the daemon."
show "metalctl run add '[1,2,3]' '[10,20,30]'"
show "metalctl run sum '[[1,2,3],[4,5,6],[7,8,9]]' axis=1"

printf '\nA kernel of your own needs no sizes and no set-up, and is compiled once.\n'
show "metalctl run -f matrix.metal mirror '[[1,2,3],[4,5,6]]'"
show "metalctl run -f matrix.metal mirror '[[7,8],[9,10],[11,12]]'"
show "metalctl kernels -f scene.metal"
show "metalctl run -f scene.metal advance scene=scene.json steps=4 --threads 4"

printf '\nThe same from C: these are the programs in client/examples.\n'
for example in square matrix scene add_arrays totals; do
    show "$example"
done

show "metalctl history"
show "metalctl status"
echo
