"""Starts MiniStack on loopback, and fills in what it lacks for this stack.

Usage: ministack_launcher.py PORT [--inline]

It wraps private functions, so MiniStack's version is pinned. AWS::LanguageExtensions is reported to
replace parameters and Fn::If by their values, and MiniStack's copy does not. With --inline it does.
"""

import io
import os
import sys
import tempfile
import zipfile
from typing import Any

os.environ.update(
    BIND_HOST="127.0.0.1",
    GATEWAY_PORT=sys.argv[1],
    AWS_ENDPOINT_URL=f"http://127.0.0.1:{sys.argv[1]}",
    SFTP_ENABLED="0",
    IOT_MTLS_ENABLED="0",
)

# MiniStack reads its settings as it is imported.
from ministack import app
from ministack.services import apigateway, lambda_svc
from ministack.services.cloudformation import (
    changesets,
    engine,
    handlers,
    language_extensions,
    provisioners,
    stacks,
)

Json = dict[str, Any]
NO_VALUE = {"Ref": "AWS::NoValue"}


def mount_layers() -> None:
    """Gives a `provided` runtime its layers, in a folder that stands for /opt."""
    original = lambda_svc._provided_worker_env

    def environment(function: Json, code: str, port: int) -> Json:
        variables: Json = original(function, code, port)
        opt = tempfile.mkdtemp(prefix="opt-")
        for layer in function.get("Layers") or []:
            zipfile.ZipFile(io.BytesIO(lambda_svc._resolve_layer_zip(layer))).extractall(opt)
        variables["RAVELIN_CONFIG"] = variables["RAVELIN_CONFIG"].replace("/opt", opt, 1)
        return variables

    lambda_svc._provided_worker_env = environment


def join_lists_in_conditions() -> None:
    """Evaluates the Fn::Join of a list parameter in a condition."""
    original = engine._evaluate_conditions

    def evaluate(template: Json, parameters: Json) -> Any:
        def joined(node: Any) -> Any:
            match node:
                case {"Fn::Join": [separator, {"Ref": name}]}:
                    return parameters[name]["Value"].replace(",", separator)
                case dict():
                    return {key: joined(value) for key, value in node.items()}
                case list():
                    return [joined(item) for item in node]
            return node

        conditions = joined(template.get("Conditions", {}))
        return original(template | {"Conditions": conditions}, parameters)

    for module in (engine, changesets, handlers, stacks):
        module._evaluate_conditions = evaluate


def inlined(template: Json, values: Json) -> Json:
    declared = template["Parameters"]
    holds = engine._evaluate_conditions(template, {k: {"Value": v} for k, v in values.items()})

    def resolve(node: Any) -> Any:
        match node:
            case {"Fn::If": [condition, then, otherwise]}:
                return resolve(then if holds[condition] else otherwise)
            case {"Ref": str(name)} if name in declared:
                is_list = declared[name]["Type"] == "CommaDelimitedList"
                return values[name].split(",") if is_list else values[name]
            case dict():
                pairs = [(key, resolve(value)) for key, value in node.items()]
                return {key: value for key, value in pairs if value != NO_VALUE}
            case list():
                return [item for item in map(resolve, node) if item != NO_VALUE]
        return node

    return template | {section: resolve(template[section]) for section in ("Resources", "Outputs")}


def pass_parameters_to_sam(inline: bool) -> None:
    """MiniStack shows SAM's transform only the parameters' defaults."""
    original = language_extensions.apply

    def apply(template: Json, values: Json) -> Json:
        looped: Json = original(template, values)
        declared = looped["Parameters"].items()
        looped["Parameters"] = {name: it | {"Default": values[name]} for name, it in declared}
        return inlined(looped, values) if inline else looped

    language_extensions.apply = apply


def import_http_routes() -> None:
    """Makes an HTTP API's routes from its Body."""
    handler = provisioners._RESOURCE_HANDLERS["AWS::ApiGatewayV2::Api"]
    create, update = handler["create"], handler["update"]

    def with_routes(result: tuple[str, Json], properties: Json) -> tuple[str, Json]:
        api = result[0]
        earlier, paths = list(apigateway._routes[api]), properties["Body"]["paths"]
        for path, methods in paths.items():
            for method, operation in (methods or {}).items():
                target = operation["x-amazon-apigateway-integration"]
                integration = {
                    "ApiId": api,
                    "IntegrationType": target["type"].upper(),
                    "IntegrationUri": target["uri"],
                    "PayloadFormatVersion": target["payloadFormatVersion"],
                }
                made, _ = provisioners._apigw_v2_integration_create("", integration, "")
                key = f"{method.upper()} {path}"
                route = {"ApiId": api, "RouteKey": key, "Target": f"integrations/{made}"}
                provisioners._apigw_v2_route_create("", route, "")
        for stale in earlier:
            del apigateway._routes[api][stale]
        return result

    handler["create"] = lambda name, new, stack: with_routes(create(name, new, stack), new)
    handler["update"] = lambda api, old, new, *rest, **named: with_routes(
        update(api, old, new, *rest, **named), new
    )


if __name__ == "__main__":
    mount_layers()
    join_lists_in_conditions()
    pass_parameters_to_sam(inline="--inline" in sys.argv)
    import_http_routes()
    del sys.argv[1:]
    app.main()
