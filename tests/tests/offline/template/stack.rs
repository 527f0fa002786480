//! A template as CloudFormation sees it after the transforms, for one set of parameters.

use std::collections::BTreeSet;
use std::path::Path;

use harness::support::check::list;
use harness::{process, programs};
use serde_json::{Value, json};

use super::{ENDPOINTS, committed};
use crate::support::text;

const PSEUDO_PARAMETERS: [(&str, &str); 5] = [
    ("AWS::Partition", "aws"),
    ("AWS::Region", "us-east-1"),
    ("AWS::AccountId", "123456789012"),
    ("AWS::StackName", "ravelin"),
    ("AWS::URLSuffix", "amazonaws.com"),
];

/// What `scripts/lib/expand_template.py` prints.
pub fn expand(mode: &str, template: &Path, parameters: &[String]) -> String {
    let script = programs::repository().join("scripts/lib/expand_template.py");
    process::run(programs::sam_python().arg(script).arg(mode).arg(template).args(parameters))
        .success()
}

pub struct Stack {
    pub template: Value,
    parameters: Vec<String>,
}

impl Stack {
    pub fn with(parameters: &[&str]) -> Self {
        Self::from("plain", &committed(), parameters)
    }

    /// Every endpoint is on, unless `parameters` say otherwise.
    pub fn from(mode: &str, template: &Path, parameters: &[&str]) -> Self {
        let switches =
            ENDPOINTS.iter().map(|endpoint| format!("{}=true", endpoint.template_name()));
        let parameters: Vec<_> = switches.chain(parameters.iter().map(|&p| p.to_owned())).collect();
        let expanded = expand(mode, template, &parameters);
        assert!(!expanded.contains("null"), "CloudFormation refuses a null anywhere: {expanded}");
        Self { template: serde_json::from_str(&expanded).expect("it prints JSON"), parameters }
    }

    fn holds(&self, condition: &Value) -> bool {
        let (function, arguments) = match condition.as_object().and_then(|map| map.iter().next()) {
            Some(call) => call,
            None => return self.holds(&self.template["Conditions"][text(condition)]),
        };
        match function.as_str() {
            "Condition" => self.holds(arguments),
            "Fn::Equals" => self.resolve(&arguments[0]) == self.resolve(&arguments[1]),
            "Fn::Not" => !self.holds(&arguments[0]),
            "Fn::And" => self.holds(&arguments[0]) && self.holds(&arguments[1]),
            other => panic!("no condition used {other} when this was written"),
        }
    }

    fn parameter(&self, name: &str) -> Option<Value> {
        if let Some((_, value)) = PSEUDO_PARAMETERS.iter().find(|(other, _)| *other == name) {
            return Some(json!(value));
        }
        let declared = self.template["Parameters"].get(name)?;
        let default = declared["Default"].to_string().replace('"', "");
        let given = self.parameters.iter().rev().find_map(|p| p.strip_prefix(&format!("{name}=")));
        let value = given.unwrap_or(&default);
        let is_list = declared["Type"] == "CommaDelimitedList";
        Some(if is_list { value.split(',').collect() } else { json!(value) })
    }

    /// It stays an `Fn::Sub` while it names a resource.
    fn substitute(&self, arguments: &Value) -> Value {
        let mut parts = arguments.as_str().unwrap_or_else(|| text(&arguments[0])).split("${");
        let mut result = parts.next().unwrap_or_default().to_owned();
        for (name, rest) in parts.filter_map(|part| part.split_once('}')) {
            let own = arguments[1].get(name).cloned();
            let value = self.resolve(&own.unwrap_or_else(|| json!({"Ref": name})));
            let reference = || format!("${{{}}}", text(&value["Ref"]));
            result += &(value.as_str().map_or_else(reference, str::to_owned) + rest);
        }
        if result.contains("${") { json!({"Fn::Sub": result}) } else { json!(result) }
    }

    /// With conditions and parameters applied. What is left out becomes null, or is dropped.
    pub fn resolve(&self, value: &Value) -> Value {
        if let Some(choice) = value.get("Fn::If") {
            return self.resolve(&choice[if self.holds(&choice[0]) { 1 } else { 2 }]);
        }
        if let Some(arguments) = value.get("Fn::Sub") {
            return self.substitute(arguments);
        }
        if let Some(Value::Array(items)) = value.get("Fn::Join").map(|it| self.resolve(&it[1]))
            && let Some(items) = items.iter().map(Value::as_str).collect::<Option<Vec<_>>>()
        {
            return json!(items.join(text(&value["Fn::Join"][0])));
        }
        match (value, value["Ref"].as_str()) {
            (_, Some("AWS::NoValue")) => Value::Null,
            (_, Some(name)) => self.parameter(name).unwrap_or_else(|| value.clone()),
            (Value::Array(items), _) => {
                items.iter().map(|item| self.resolve(item)).filter(|it| !it.is_null()).collect()
            }
            (Value::Object(fields), _) => {
                let fields = fields.iter().map(|(key, value)| (key.clone(), self.resolve(value)));
                Value::Object(fields.filter(|(_, value)| !value.is_null()).collect())
            }
            _ => value.clone(),
        }
    }

    /// The resources that would be created.
    pub fn resources(&self) -> impl Iterator<Item = (&str, Value)> {
        let all = self.template["Resources"].as_object().into_iter().flatten();
        all.filter(|(_, resource)| resource.get("Condition").is_none_or(|name| self.holds(name)))
            .map(|(id, resource)| (id.as_str(), self.resolve(resource)))
    }

    pub fn ids(&self, kind: &str) -> Vec<&str> {
        self.resources()
            .filter(|(_, resource)| resource["Type"] == kind)
            .map(|(id, _)| id)
            .collect()
    }

    #[track_caller]
    fn resource(&self, id: &str) -> Value {
        let resource = self.template["Resources"].get(id);
        let is_created = |it: &&Value| it.get("Condition").is_none_or(|name| self.holds(name));
        self.resolve(resource.filter(is_created).unwrap_or_else(|| panic!("{id} is not created")))
    }

    #[track_caller]
    pub fn properties(&self, id: &str) -> Value {
        self.resource(id)["Properties"].take()
    }

    /// Everything that has to exist before `id`. It fails on a cycle or a dangling reference.
    pub fn needs(&self, id: &str) -> BTreeSet<String> {
        let (mut needed, mut pending) = (BTreeSet::new(), vec![id.to_owned()]);
        while let Some(next) = pending.pop() {
            let mut names = Vec::new();
            references(&self.resource(&next), &mut names);
            assert!(!names.iter().any(|name| name == id), "{id} depends on itself, through {next}");
            pending.extend(names.into_iter().filter(|name| needed.insert(name.clone())));
        }
        needed
    }

    pub fn statements(&self, role: &str) -> Value {
        self.properties(role)["Policies"][0]["PolicyDocument"]["Statement"].take()
    }

    /// The gateway must have these routes, each leading to its endpoint's alias and allowed to.
    pub fn assert_routes<'a>(&self, api: &str, routes: impl IntoIterator<Item = Route<'a>>) {
        let mut paths = self.properties(api)["Body"]["paths"].take();
        let paths = paths.as_object_mut().expect("an API has paths");
        let permissions = self.ids("AWS::Lambda::Permission");
        for Route { binary, id, path } in routes {
            let function = format!("{id}Function");
            assert_eq!(self.resource(&function)["Metadata"]["BuildProperties"]["Binary"], binary);

            let route = paths.remove(&format!("{path}/{{proxy+}}")).unwrap_or_default();
            assert_eq!(route.as_object().map(serde_json::Map::len), Some(1), "{binary}: {route}");
            let uri = text(&route["post"]["x-amazon-apigateway-integration"]["uri"]["Fn::Sub"]);
            let alias = format!("/functions/${{{function}Aliaslive}}/invocations");
            assert!(uri.ends_with(&alias), "{uri}");

            let own: Vec<_> = permissions.iter().filter(|id| id.starts_with(&function)).collect();
            let [permission] = own[..] else { panic!("{function} has the permissions {own:?}") };
            let permission = self.properties(permission);
            assert_eq!(permission["FunctionName"]["Ref"], format!("{function}Aliaslive"));
            let source = text(&permission["SourceArn"]["Fn::Sub"]);
            assert!(source.ends_with(&format!(":${{{api}}}/*/POST{path}/*")), "{source}");
        }
        assert!(paths.is_empty(), "further routes: {paths:?}");
    }
}

pub struct Route<'a> {
    pub binary: &'a str,
    pub id: String,
    pub path: &'a str,
}

impl<'a> Route<'a> {
    pub fn of(endpoint: &'a shared::Endpoint) -> Self {
        Self { binary: endpoint.name, id: endpoint.template_name(), path: endpoint.path }
    }
}

fn references(value: &Value, names: &mut Vec<String>) {
    for (key, value) in value.as_object().into_iter().flatten() {
        let first = value.as_str().or_else(|| value[0].as_str()).unwrap_or_default();
        match key.as_str() {
            "DependsOn" if value.is_array() => {
                names.extend(list(value).iter().map(|id| text(id).to_owned()));
            }
            "Ref" | "Fn::GetAtt" | "DependsOn" => names.push(first.to_owned()),
            "Fn::Sub" => {
                let variables =
                    first.split("${").skip(1).filter_map(|rest| rest.split(['}', '.']).next());
                names.extend(variables.map(str::to_owned));
            }
            _ => {}
        }
        references(value, names);
    }
    value.as_array().into_iter().flatten().for_each(|item| references(item, names));
}
