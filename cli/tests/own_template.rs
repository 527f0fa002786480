//! `ravelin template` with endpoints that no stack could hold.

use ravelin::Catalog;
use shared::config::{ConfigError, Section};
use shared::description::{AwsPermission, Description};
use shared::{Context, Failure, Request, Verdict, Webhook};

/// Asserts that the template is refused for an endpoint with these constants.
macro_rules! assert_refused {
    ($name:literal, $path:literal, $permissions:expr, $cause:literal) => {{
        struct Own;
        impl Webhook for Own {
            const NAME: &'static str = $name;
            const PATH: &'static str = $path;
            const SECTION: &'static str = "ours";
            const AWS_PERMISSIONS: &'static [AwsPermission] = $permissions;
            type Answer = Verdict;

            fn configure(_: &Section) -> Result<Option<Self>, ConfigError> {
                Ok(Some(Self))
            }
            fn describe(&self) -> Description {
                Description::default()
            }
            async fn review(&self, _: &Request, _: &Context<'_>) -> Result<Verdict, Failure> {
                Ok(Verdict::allow())
            }
        }
        let arguments = ["ravelin", "template", "--registrar=ours"];
        let result = ravelin::run_arguments(&Catalog::builtin().with::<Own>(), &arguments).await;
        let error = format!("{:#}", result.unwrap_err());
        assert!(error.contains($cause), "{error}");
    }};
}

#[tokio::test]
async fn a_name_that_the_template_uses_is_refused() {
    assert_refused!("registrar", "/ours", &[], "a name that the template already uses");
    assert_refused!("memory-size", "/ours", &[], "a name that the template already uses");
}

#[tokio::test]
async fn a_path_that_a_gateway_cannot_route_is_refused() {
    assert_refused!("ours", "/ours:all", &[], r#"the PATH of ours is "/ours:all""#);
}

#[tokio::test]
async fn a_permission_needs_a_plain_name_of_its_own() {
    const fn read(name: &'static str) -> AwsPermission {
        AwsPermission::new(name, &["s3:GetObject"], "*")
    }
    assert_refused!("ours", "/ours", &[read("my bucket")], "use letters and digits only");
    assert_refused!("ours", "/ours", &[read("DispatchTokens")], "and so has a different one");
}
