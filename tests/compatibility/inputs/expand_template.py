"""Prints a SAM template after both transforms, as a public stack and as a private one."""

import json
import sys
from pathlib import Path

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


def package(node):
    if isinstance(node, dict):
        for key, value in node.items():
            if key in ("CodeUri", "ContentUri"):
                node[key] = "s3://artifacts/artifact"
            package(value)


def expand(overrides):
    template = yaml_parse(Path(sys.argv[1]).read_text())
    package(template)
    parameters = {name: str(spec["Default"]) for name, spec in template["Parameters"].items()}
    # An endpoint that is off has no route.
    parameters |= {name: "true" for name in parameters if f"{name}Function" in template["Resources"]}
    parameters |= {"Clusters": "prod,eu-west"} | overrides
    looped = expand_language_extensions(template, parameters | STACK, enabled=True)
    return transform(looped.expanded_template, parameters, None)


json.dump({"public": expand({}), "private": expand({"VpcEndpointId": "vpce-1"})}, sys.stdout)
