//! The `ravelin` command, with this endpoint beside the built-in ones.

fn main() -> std::process::ExitCode {
    ravelin::run(&ravelin::Catalog::builtin().with::<require_owner::RequireOwner>())
}
