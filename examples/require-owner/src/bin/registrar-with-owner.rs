//! The stack's registrar, with this endpoint beside the built-in ones.

fn main() -> std::process::ExitCode {
    registrar::run(&registrar::Catalog::builtin().with::<require_owner::RequireOwner>())
}
