//! `ravelin template`.

use harness::{cli, process, programs, scratch};

use super::stack::{Route, Stack};
use super::{ENDPOINTS, checkout, committed};
use crate::support::assert_mentions;

#[test]
fn the_committed_template_is_what_the_command_prints() {
    assert!(
        cli::run(&["template"]).success() == scratch::read(&committed()),
        "template.yaml is stale: run `target/debug/ravelin template > template.yaml`"
    );
}

#[test]
fn an_endpoint_of_your_own_gets_its_block_and_your_registrar() {
    let file = checkout("", "", "").join("template.yaml");
    let mut command = programs::command(programs::binary("ravelin-with-owner"));
    command.args(["template", "--code", "../our hooks: #1"]);
    let template = process::run(&mut command).success();
    assert_eq!(template.matches("CodeUri: \"../our hooks: #1\"\n").count(), 2);
    scratch::write(&file, template);

    for (api, gateway) in [("HttpApi", "VpcEndpointId="), ("RestApi", "VpcEndpointId=vpce-1")] {
        let stack = Stack::from("plain", &file, &[gateway, "RequireOwner=true", "Clusters=prod"]);
        let own =
            Route { binary: "require-owner", id: "RequireOwner".into(), path: "/require-owner" };
        stack.assert_routes(api, ENDPOINTS.iter().map(Route::of).chain([own]));
        assert!(stack.needs("Registrationprod").contains("RequireOwnerFunctionAliaslive"));
        assert_eq!(stack.properties("ConfigurationCheck")["Switches"]["RequireOwner"], "true");
        assert!(stack.template["Outputs"].get("RequireOwnerLookupRole").is_some());

        let variables = &stack.properties("PodSecurityFunction")["Environment"]["Variables"];
        assert_mentions(&variables["RAVELIN_SECTIONS"].to_string(), ",requireOwner");
        let registrar = &stack.template["Resources"]["RegistrarFunction"]["Metadata"];
        assert_eq!(registrar["BuildProperties"]["Binary"], "registrar-with-owner");
    }
}

#[test]
fn a_command_of_another_name_must_be_told_its_registrar() {
    let renamed = scratch::folder("command").join("hooks");
    std::os::unix::fs::symlink(programs::binary("ravelin-with-owner"), &renamed).unwrap();
    let run =
        |flags: &[&str]| process::run(programs::command(&renamed).arg("template").args(flags));
    assert_mentions(&run(&[]).failure(2), "give --registrar");
    assert_mentions(&run(&["--registrar", "ours"]).success(), r#"{Binary: "ours"}"#);
}
