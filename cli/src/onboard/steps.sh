cluster_field() {
    kubectl --context="$context" config view --minify --flatten --output "jsonpath={.clusters[0].cluster.$1}"
}

# carry_settings KUBECONFIG CLUSTER: the functions connect to the cluster as the context does.
carry_settings() {
    local setting value
    for setting in $carried_settings; do
        value=$(cluster_field "$setting")
        [[ -z $value ]] || kubectl --kubeconfig "$1" config set-cluster "$2" "--$setting=$value" >/dev/null
    done
}

step "1. Checks, which change nothing"
internal check-files "$name" --add="$entry" --token-file="$folder/path-token" --roles="$roles"
check_build
check_stack --add="$entry"
check_platform
check_cluster

step "2. Identities for the functions"
make_identities

step "3. RBAC"
kube apply --filename - <<<"$roles"

# Only the registrar can read the last two.
step "4. Secrets"
store "kubeconfig/$name" "$folder/ravelin.kubeconfig"
store "registrar/$name/kubeconfig" "$folder/ravelin-registrar.kubeconfig"
store "registrar/$name/path-tokens" "$folder/path-token"
rm "$folder/ravelin.kubeconfig" "$folder/ravelin-registrar.kubeconfig"

step "5. The configuration's entry, and Clusters in samconfig.toml"
internal edit "$name" --add="$entry"

step "6. Deployment, in which the registrar probes and registers the cluster"
advice="$config and samconfig.toml list $name, but the stack may not. To back out, use '$program offboard $name'."
deploy
advice=''

step "7. Verification"
verify
echo "$name is onboarded. Commit $config and samconfig.toml: they hold no secret."
