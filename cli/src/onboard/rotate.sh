step "1. Checks, which change nothing"
internal check-files "$name" --add-token="$new" --token-file="$folder/next-path-token"
check_build
check_stack --add-token="$new"
check_cluster
tokens=$(aws secretsmanager get-secret-value --secret-id "$stack/registrar/$name/path-tokens" \
    --query SecretString --output text)

step "2. The new token goes to the registrar, beside the old one"
sort -u - "$folder/next-path-token" <<<"$tokens" >"$folder/both-path-tokens"
store "registrar/$name/path-tokens" "$folder/both-path-tokens"
rm "$folder/both-path-tokens"

step "3. Deployment that accepts both tokens, and registers the new one"
internal edit "$name" --add-token="$new"
advice="$config has the new token, but the stack may not."
deploy
advice=''

# This fails unless the apiserver has the new token and gets through with it.
step "4. Verification"
verify

step "5. Deployment that retires the old token"
internal edit "$name" --keep-token="$new"
advice="$config no longer has the old token, but the stack may still accept it."
deploy
# SAM also succeeds if its change set is declined.
verify
advice=''
store "registrar/$name/path-tokens" "$folder/next-path-token"
mv "$folder/next-path-token" "$folder/path-token"
echo "The token of $name is replaced. Commit $config."
