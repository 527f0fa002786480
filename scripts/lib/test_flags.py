"""Prints the flags that make `cargo test` run every tested target but the named ones.

Usage: cargo metadata --format-version 1 --no-deps | test_flags.py NAME...
"""

import json
import sys


def main() -> None:
    packages = json.load(sys.stdin)["packages"]
    flags = {
        f"--{kind}={target['name']}"
        for package in packages
        for target in package["targets"]
        for kind in target["kind"]
        if kind in ("bin", "test", "example", "bench")
        and target["test"]
        and target["name"] not in sys.argv[1:]
    }
    print("--lib", *sorted(flags))


if __name__ == "__main__":
    main()
