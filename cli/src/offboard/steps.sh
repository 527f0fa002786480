# revoke OUTPUT_SUFFIX: deletes the access entries of the stack's roles.
revoke() {
    local arns arn reply cluster_region
    cluster_region=$(cut -d: -f4 <<<"$eks")
    arns=$(stack_outputs "$1")
    for arn in $arns; do
        reply=$(region=$cluster_region aws eks delete-access-entry --cluster-name "${eks##*/}" --principal-arn "$arn" 2>&1) ||
            [[ $reply == *ResourceNotFoundException* ]] || stop "cannot delete the access entry of $arn: $reply"
        echo "$arn has no access entry"
    done
}

remove_access() {
    local left
    left=$(kube get validatingwebhookconfigurations,mutatingwebhookconfigurations \
        --selector app.kubernetes.io/managed-by=ravelin --output name)
    if [[ -n $left ]] && grep -qv /ravelin-probe- <<<"$left"; then
        echo "kept, because the cluster is still registered under another name or with another deployment"
        return
    fi
    kube delete clusterrolebindings,clusterroles ravelin ravelin-registrar --ignore-not-found
    kube delete rolebindings,roles --all-namespaces --field-selector metadata.name=ravelin
    kube --namespace "$namespace" delete secrets,serviceaccounts ravelin ravelin-registrar --ignore-not-found
    if [[ $eks == arn:*:eks:*:$account:* ]]; then
        revoke LookupRole
        revoke RegistrarRole
    elif [[ -n $eks ]]; then
        echo "$eks is in another account: delete its access entries there"
    fi
}

step "1. Checks, which change nothing"
check_stack --remove
! $is_deployed || check_build
# The current context may be any cluster's, so it is never used.
found=' '
if ! $is_gone; then
    stored=$(stored_kubeconfig)
    found=$(printf %s "$stored" | internal locate "$name" --url="$url")
fi
eks=${found%% *} context=${found#* }

# First, because the functions stop answering the cluster before CloudFormation would remove them.
step "2. Registrations"
if [[ -n $context ]]; then
    internal unregister "$name" --url="$url"
elif $is_gone && $is_listed && $is_deployed; then
    # CloudFormation deletes a registration with the parameters that it had before.
    ! $uses_samconfig || internal force-delete true
    advice="ForceDelete is true until this script has finished."
    deploy ForceDelete=true
fi

# The registrar still needs its secret and its rights here.
step "3. Deployment without the configuration's entry, and without the name in Clusters"
internal edit "$name" --remove
! $is_gone || ! $uses_samconfig || internal force-delete false
advice="$name is not guarded. $config and samconfig.toml no longer list it, but the stack may."
if $is_deployed; then
    if $is_gone; then deploy ForceDelete=false; else deploy; fi
    # SAM also succeeds if its change set is declined.
    check_stack --remove
    ! $is_deployed || stop "the stack still has $name: confirm the deployment's change set"
fi
advice=''

step "4. RBAC, and service accounts or access entries"
if [[ -n $context ]]; then remove_access; else echo skipped; fi

# Last the one that says which cluster this was. Each can be restored for a week.
step "5. Secrets"
for secret in "kubeconfig/$name" "registrar/$name/path-tokens" "registrar/$name/kubeconfig"; do
    state=$(secret_state "$secret")
    [[ $state == present ]] || continue
    aws secretsmanager delete-secret --secret-id "$stack/$secret" --recovery-window-in-days 7 >/dev/null
    echo "deleted secret $stack/$secret"
done

step "6. Tokens"
rm -f "$folder"/{path-token,next-path-token,both-path-tokens,bearer-token,ravelin.kubeconfig,ravelin-registrar.kubeconfig}
[[ ! -d $folder ]] || rmdir "$folder" 2>/dev/null || echo "kept $folder, which holds other files"
echo "$name is offboarded. Commit $config and samconfig.toml."
