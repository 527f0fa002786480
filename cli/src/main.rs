//! The `ravelin` command, for Ravelin's own endpoints.

fn main() -> std::process::ExitCode {
    ravelin::run(&ravelin::Catalog::builtin())
}
