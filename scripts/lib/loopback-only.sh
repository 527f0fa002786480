# shellcheck shell=bash

# Runs a command in a new network namespace, whose only interface is loopback.
loopback_only() {
    # shellcheck disable=SC2016 # for the inner shell
    PATH=$PATH:/usr/sbin:/sbin unshare --map-root-user --net sh -c 'ip link set lo up && exec "$@"' sh "$@"
}
