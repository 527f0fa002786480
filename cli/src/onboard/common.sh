# store SECRET FILE
store() {
    local state
    state=$(secret_state "$1")
    [[ $state != deleted ]] || aws secretsmanager restore-secret --secret-id "$stack/$1" >/dev/null
    if [[ $state == missing ]]; then
        aws secretsmanager create-secret --name "$stack/$1" --secret-string "file://$2" >/dev/null
    else
        aws secretsmanager put-secret-value --secret-id "$stack/$1" --secret-string "file://$2" >/dev/null
    fi
    echo "stored secret $stack/$1"
}

# The cluster answers, has no other name, and is the one that the stack knows by this name, if any.
check_cluster() {
    local stored=''
    ! $is_deployed || stored=$(stored_kubeconfig)
    printf %s "$stored" | internal check-cluster "$name" --url="$url"
}

verify() {
    "$program" status --config="$config" --cluster="$name" --context="$context"
}
