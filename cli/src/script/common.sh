umask 077
[[ -z $kubeconfig ]] || export KUBECONFIG=$kubeconfig
export AWS_PAGER=

current_step='' finished_steps='' advice=''
step() {
    [[ -z $current_step ]] || finished_steps+="  done:    $current_step"$'\n'
    current_step=$1
    echo "==> $1"
}
report() {
    if [[ $1 == 0 ]]; then
        return
    elif [[ -z $finished_steps ]]; then
        echo "Stopped by a check. Nothing was changed."
    else
        printf 'Stopped midway.\n%s  stopped: %s\n' "$finished_steps" "$current_step"
        [[ -z $advice ]] || echo "$advice"
        echo "Mend the cause, and run this script again to finish."
    fi >&2
}
trap 'report $?' EXIT
trap 'exit 130' INT TERM
stop() {
    echo "error: $*" >&2
    exit 1
}

# Every call goes to the account and the region that `sam deploy` uses.
aws() {
    command aws --region "$region" ${profile:+"--profile=$profile"} "$@"
}
kube() {
    kubectl --context="$context" --request-timeout=60s "$@"
}
# What takes more than a shell: comparing what AWS and the cluster say, and editing files.
internal() {
    "$program" --config="$config" ${context:+"--context=$context"} internal --samconfig="$uses_samconfig" "$@"
}

# stack_outputs SUFFIX
stack_outputs() {
    aws cloudformation describe-stacks --stack-name "$stack" --output text \
        --query "Stacks[0].Outputs[?ends_with(OutputKey, '$1')].OutputValue"
}

# check_stack EDIT: the stack is there, is this checkout's, and would take the edited configuration.
# It sets region, account, url, and is_deployed: whether the stack has this cluster.
check_stack() {
    local tool reply
    for tool in aws kubectl sam "$program"; do
        type -P "$tool" >/dev/null || stop "$tool is not installed, or not in PATH"
    done
    region=${region:-${AWS_DEFAULT_REGION:-${AWS_REGION:-}}}
    [[ -n $region ]] || region=$(command aws ${profile:+"--profile=$profile"} configure get region) ||
        stop "no AWS region is set: give --region"
    account=$(aws sts get-caller-identity --query Account --output text) ||
        stop "AWS did not accept your credentials: log in, or set AWS_PROFILE"
    described_stack=$(aws cloudformation describe-stacks --stack-name "$stack" --query 'Stacks[0]' --output json) ||
        stop "cannot find stack $stack in region $region of account $account." \
            "Deploy it first, or use other credentials, --stack or --region"
    reply=$(internal check-stack "$name" "$1" --stack="$stack" --region="$region" --account="$account" <<<"$described_stack")
    is_deployed=${reply%% *} url=${reply#* }
    echo "stack $stack is in region $region of account $account, at $url"
}

check_build() {
    [[ -f $template ]] || stop "there is no $template: run 'sam build' in this folder first"
}

# secret_state SECRET: prints present, deleted or missing. A deleted one keeps its name for some days.
secret_state() {
    local reply
    if reply=$(aws secretsmanager describe-secret --secret-id "$stack/$1" --query DeletedDate --output text 2>&1); then
        if [[ $reply == *None ]]; then echo present; else echo deleted; fi
    elif [[ $reply == *ResourceNotFoundException* ]]; then
        echo missing
    else
        stop "cannot read secret $stack/$1: $reply"
    fi
}

# The registrar's kubeconfig, if there is one. It says which cluster has this name.
stored_kubeconfig() {
    local state
    state=$(secret_state "registrar/$name/kubeconfig") || exit
    [[ $state != present ]] || aws secretsmanager get-secret-value \
        --secret-id "$stack/registrar/$name/kubeconfig" --query SecretString --output text
}

# deploy [PARAMETER=VALUE]: the argument is for a stack that samconfig.toml does not describe.
# A parameter that is given nowhere keeps its value.
# shellcheck disable=SC2120 # Only offboarding has an argument.
deploy() {
    local overrides=() clusters
    if ! $uses_samconfig; then
        clusters=$(internal clusters) || return
        overrides=(--parameter-overrides "Clusters=\"$clusters\"" "$@")
    fi
    sam deploy --stack-name "$stack" --region "$region" --no-fail-on-empty-changeset ${overrides[@]+"${overrides[@]}"}
}
