# The cluster is this account's, the context leads to it, and the functions can get in.
check_platform() {
    local described_cluster
    [[ $eks == arn:*:eks:*:$account:* ]] ||
        stop "$eks is not in account $account, which your credentials and the stack are in." \
            "Use that account's credentials, or see 'A cluster in another account' in docs/clusters.md"
    described_cluster=$(region=$eks_region aws eks describe-cluster --name "$eks_name" --query cluster --output json) ||
        stop "cannot find $eks: check the ARN, and your right to eks:DescribeCluster"
    internal check-eks "$eks" <<<"[$described_stack, $described_cluster]"
}

# admit OUTPUT_SUFFIX GROUP: an access entry makes a function's role a Kubernetes group.
admit() {
    local arns arn principal
    arns=$(stack_outputs "$1")
    [[ $arns == arn:* ]] || stop "stack $stack has no output $1"
    for arn in $arns; do
        principal=(--cluster-name "$eks_name" --principal-arn "$arn")
        region=$eks_region aws eks describe-access-entry "${principal[@]}" >/dev/null 2>&1 ||
            region=$eks_region aws eks create-access-entry "${principal[@]}" --kubernetes-groups "$2" >/dev/null
        echo "admitted $arn as $2"
    done
}

make_identities() {
    admit LookupRole ravelin
    admit RegistrarRole ravelin-registrar
    # This holds no credential: each function signs its own token.
    region=$eks_region aws eks update-kubeconfig --name "$eks_name" --alias="$context" \
        --kubeconfig "$folder/ravelin.kubeconfig"
    carry_settings "$folder/ravelin.kubeconfig" "$eks"
    cp "$folder/ravelin.kubeconfig" "$folder/ravelin-registrar.kubeconfig"
}
