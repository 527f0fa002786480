#!/usr/bin/env bash
# Puts one function's binary into $ARTIFACTS_DIR, for `sam build`.
#
# Usage: build.sh LOGICAL_ID
#
# The first call compiles every function in one run of cargo, and the later ones find nothing to do.
# Link-time optimisation takes minutes for each binary, so only endpoints that are switched on get it.
# With RAVELIN_BINARIES, nothing is compiled, and the binaries are taken from that folder.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
cd "$here/../.."
build_folder=$(dirname "$ARTIFACTS_DIR")

# Prints "LOGICAL_ID ARCHITECTURE BINARY SWITCH" for each function that this script builds. SAM tells a
# Makefile neither the parameters nor the other functions, but writes both down before it starts.
functions() {
    awk -F '"' '
        function finish() {
            if (method == "makefile") print id, architecture, binary, is_on
            method = is_on = ""
        }
        /^codeuri = / { finish() }
        /^architecture = / { architecture = $2 }
        /^functions = / { id = $2 }
        /^BuildMethod = / { method = $2 }
        /^Binary = / { binary = $2 }
        /^Switch = / { is_on = $2 }
        END { finish() }
    ' "$build_folder/../build.toml"
}

# Whether samconfig.toml sets a switch to true. SAM shows a build none of a deployment's parameters.
is_on_in_samconfig() {
    grep -v '^[[:space:]]*#' samconfig.toml 2>/dev/null |
        grep -E "[^[:alnum:]]$1(=|,ParameterValue=| *= *)[\\\"']*true" >/dev/null
}

wanted="" flags=() binaries=() optimised=""
while read -r id architecture binary switch; do
    binaries+=("$binary")
    flags+=(--bin "$binary")
    if [[ $switch == true ]] || is_on_in_samconfig "${id%Function}"; then
        optimised+=" $binary"
    fi
    [[ $id != "$1" ]] || wanted=$binary target=${architecture/arm64/aarch64}-unknown-linux-gnu
done < <(functions)
if [[ -z $wanted ]]; then
    echo "$1 is not in SAM's build.toml: use the SAM CLI that scripts/install-tools installs" >&2
    exit 1
fi

# Given `--template .aws-sam/build/template.yaml`, SAM looks for its settings beside that file.
[[ ! -f samconfig.toml ]] || ln -sf "$PWD/samconfig.toml" "$build_folder/samconfig.toml"

if [[ -n ${RAVELIN_BINARIES:-} ]]; then
    cp "$RAVELIN_BINARIES/$wanted" "$ARTIFACTS_DIR/bootstrap"
    exit
fi

# A folder of its own, so that this build and a plain release build do not undo each other.
CARGO_TARGET_DIR=$(cargo metadata --format-version 1 --no-deps | sed 's/.*"target_directory":"\([^"]*\)".*/\1/')/stack
export CARGO_TARGET_DIR CARGO_PROFILE_RELEASE_LTO=false
output=$CARGO_TARGET_DIR/$target/release
mkdir -p "$output/deps"
# Cargo does not see the wrapper's flags, so a binary that needs other flags than last time has to go.
for binary in "${binaries[@]}"; do
    if [[ "$optimised " == *" $binary "* ]]; then link=optimised; else link=plain; fi
    if [[ $(cat "$output/$binary.link" 2>/dev/null) != "$link" ]]; then
        rm -f "$output/deps/${binary//-/_}"-*
        echo "$link" >"$output/$binary.link"
    fi
done

export OPTIMISED_BINARIES=$optimised OUTER_RUSTC_WRAPPER=${RUSTC_WRAPPER:-}
# 2.34 is the glibc of provided.al2023. Linked for an older one, a function loads two more libraries.
RUSTC_WRAPPER=$here/rustc.sh cargo lambda build --locked --release --target "$target.2.34" --lambda-dir "$output/lambda" "${flags[@]}"
cp "$output/lambda/$wanted/bootstrap" "$ARTIFACTS_DIR/bootstrap"
echo "$wanted: $(cat "$output/$wanted.link") link"
