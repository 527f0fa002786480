//! `ravelin rbac`.

use catalog::Catalog;
use registration::rbac::{self, Subject};
use shared::names::{is_dns_label, is_dns_subdomain};

use crate::options::Common;
use crate::output;

#[derive(clap::Args)]
pub struct Args {
    /// Bind the role to this user [default: to the group that has the role's name]
    #[arg(long, value_name = "NAME")]
    user: Vec<String>,
    /// Bind the role to this group
    #[arg(long, value_name = "NAME")]
    group: Vec<String>,
    /// Bind the role to this service account
    #[arg(long, value_name = "NS/NAME", value_parser = service_account)]
    service_account: Vec<Subject>,
    /// Print the role that registering needs instead
    #[arg(long)]
    registrar: bool,
}

fn service_account(text: &str) -> Result<Subject, &'static str> {
    match text.split_once('/') {
        Some((namespace, name)) if is_dns_label(namespace) && is_dns_subdomain(name) => {
            Ok(Subject::ServiceAccount { namespace: namespace.to_owned(), name: name.to_owned() })
        }
        _ => Err("must be NAMESPACE/NAME"),
    }
}

pub fn print(catalog: &Catalog, common: &Common, args: Args) -> anyhow::Result<()> {
    let users = args.user.into_iter().map(Subject::User);
    let groups = args.group.into_iter().map(Subject::Group);
    let subjects: Vec<_> = users.chain(groups).chain(args.service_account).collect();
    if args.registrar {
        return output::manifests(&rbac::for_registrar(&subjects));
    }
    let configuration = common.configuration(catalog)?;
    let cluster = common.select_or_top_level(&configuration)?;
    output::manifests(&rbac::for_endpoints(&catalog.instances(cluster)?, &subjects))
}
