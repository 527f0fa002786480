"""Prints a SAM template as JSON, after SAM's transform.

Usage: expand_template.py (parsed | plain | inlined) TEMPLATE [PARAMETER=VALUE]...

How much AWS::LanguageExtensions resolves before SAM sees a template is not documented, so there are two
extremes. `plain` expands the loop and nothing else. `inlined` is the SAM CLI's copy of that transform,
which resolves all that it can, and wrongly turns the rest of an Fn::Sub into text. `parsed` applies no
transform. Run it with the Python of the SAM CLI.
"""

import hashlib
import json
import sys
from pathlib import Path
from typing import Any

from samcli.lib.cfn_language_extensions.sam_integration import expand_language_extensions
from samcli.yamlhelper import yaml_parse
from samtranslator.translator.transform import transform

STACK = {
    "AWS::StackName": "ravelin",
    "AWS::Region": "us-east-1",
    "AWS::Partition": "aws",
    "AWS::AccountId": "123456789012",
    "AWS::URLSuffix": "amazonaws.com",
}


def package(template: dict[str, Any], folder: Path) -> None:
    """Names artifacts as `sam deploy` does, by a digest of their content."""
    resources = [it["Properties"] for it in template["Resources"].values() if "Properties" in it]
    for function in (template["Globals"]["Function"], *resources):
        if not function.get("CodeUri", "s3:").startswith("s3:"):
            function["CodeUri"] = "s3://artifacts/code"
    layer = template["Resources"]["Configuration"]["Properties"]
    files = sorted(path for path in (folder / layer["ContentUri"]).rglob("*") if path.is_file())
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()
    layer["ContentUri"] = f"s3://artifacts/{digest}"


def expand_registrations(template: dict[str, Any], clusters: str) -> None:
    _, _, body = template["Resources"].pop("Fn::ForEach::Registrations")
    text = json.dumps(body["Registration&{Cluster}"])
    for cluster in clusters.split(","):
        resource = json.loads(text.replace('{"Ref": "Cluster"}', json.dumps(cluster)))
        template["Resources"]["Registration" + cluster.replace("-", "")] = resource


def main() -> None:
    mode, path = sys.argv[1], Path(sys.argv[2])
    template = yaml_parse(path.read_text())
    if mode != "parsed":
        parameters = {name: str(spec["Default"]) for name, spec in template["Parameters"].items()}
        parameters.update(argument.partition("=")[::2] for argument in sys.argv[3:])
        package(template, path.parent)
        if mode == "inlined":
            looped = expand_language_extensions(template, parameters | STACK, enabled=True)
            template = looped.expanded_template
        else:
            expand_registrations(template, parameters["Clusters"])
        template = transform(template, parameters, None)
    json.dump(template, sys.stdout)


if __name__ == "__main__":
    main()
