# Only EKS has checks of its own.
check_platform() { :; }

# A service account for lookups, and one for registration.
make_identities() {
    local user token authority file
    kube create namespace "$namespace" --dry-run=client --output yaml | kube apply --filename -
    for user in ravelin ravelin-registrar; do
        kube --namespace "$namespace" apply --filename - <<EOT
{"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "$user"}}
{"apiVersion": "v1", "kind": "Secret", "type": "kubernetes.io/service-account-token",
 "metadata": {"name": "$user", "annotations": {"kubernetes.io/service-account.name": "$user"}}}
EOT
        kube --namespace "$namespace" wait "secret/$user" --for 'jsonpath={.data.token}'
        token=$(kube --namespace "$namespace" get "secret/$user" --output 'go-template={{.data.token | base64decode}}')
        authority=$(cluster_field certificate-authority-data)
        file=$folder/$user.kubeconfig
        cat >"$file" <<EOT
apiVersion: v1
kind: Config
clusters: [{name: cluster, cluster: {${authority:+certificate-authority-data: $authority}}}]
users: [{name: $user, user: {token: $token}}]
EOT
        carry_settings "$file" cluster
        kubectl --kubeconfig "$file" config set-context --cluster cluster --user "$user" -- "$context" >/dev/null
        kubectl --kubeconfig "$file" config use-context -- "$context" >/dev/null
    done
}
