#!/usr/bin/env bash
# Wraps rustc for build.sh, because Cargo cannot turn link-time optimisation on for some binaries only.
# Each library gets machine code and bitcode, so that one compilation serves both kinds of link.
set -euo pipefail

flags=()
[[ " $* " != *" --target "* ]] || flags+=(-C embed-bitcode=yes)
[[ " $OPTIMISED_BINARIES " != *" ${CARGO_BIN_NAME:-none} "* ]] || flags+=(-C lto=fat)
exec ${OUTER_RUSTC_WRAPPER:+"$OUTER_RUSTC_WRAPPER"} "$@" ${flags[@]+"${flags[@]}"}
