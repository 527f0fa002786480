"""Prints, for each resource type that is named, the properties whose change replaces a resource.

They come from AWS's own schemas, which the SAM CLI's linter carries.
"""

import json
import sys

from cfnlint.schema import PROVIDER_SCHEMA_MANAGER

schemas = {
    kind: PROVIDER_SCHEMA_MANAGER.get_resource_schema("us-east-1", kind).schema
    for kind in sys.argv[1:]
}
print(json.dumps({kind: it.get("createOnlyProperties", []) for kind, it in schemas.items()}))
