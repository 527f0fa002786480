//! The `registrar` Lambda function, for Ravelin's own endpoints.

fn main() -> std::process::ExitCode {
    registrar::run(&registrar::Catalog::builtin())
}
