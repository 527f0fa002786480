# shellcheck shell=bash

# Installs the command from a git URL and from packaged crates, and runs both outside the checkout.
check_install() (
    local checkout=$PWD work crate patches=() root status
    work=$(mktemp -d)
    trap 'rm -rf "$work"' EXIT
    # What is tested is where the files come from, so the build is the quick one.
    local install=(cargo install --debug --target-dir "$(target_dir)/install")

    local unpublished=(ravelin-compatibility ravelin-fuzz ravelin-supported-api ravelin-tests require-owner)
    cargo package --workspace "${unpublished[@]/#/--exclude=}" --locked --no-verify --allow-dirty --target-dir "$work"
    cd "$work" || exit
    "${install[@]}" --root git --locked --git "file://$checkout" ravelin

    for crate in package/*.crate; do
        tar -xzf "$crate"
        crate=$(basename "$crate" .crate)
        [[ $crate == ravelin-[0-9]* ]] || patches+=(--config "patch.crates-io.${crate%-*}.path='$work/$crate'")
    done
    "${install[@]}" --root packaged --path ravelin-[0-9]* "${patches[@]}"

    cp "$checkout/examples/pod-security/privileged-pod.yaml" pod.yaml
    for root in git packaged; do
        "$root/bin/ravelin" --version
        "$root/bin/ravelin" rbac | grep 'kind: ClusterRoleBinding'
        status=0
        "$root/bin/ravelin" check --level baseline pod.yaml >report || status=$?
        grep 'must not set securityContext.privileged=true' report
        ((status == 1))
    done
)

# Copies examples/require-owner out of the checkout as docs/own-webhook.md says, and compiles it there.
check_example_copy() (
    local checkout=$PWD work target
    work=$(mktemp -d) target=$(target_dir)
    trap 'rm -rf "$work"' EXIT
    cp -r examples/require-owner/. Cargo.lock "$work"
    cd "$work" || exit
    sed -i "s|\.\./\.\.|$checkout|" Cargo.toml
    cargo check --offline --all-targets --target-dir "$target/example-copy"
)
