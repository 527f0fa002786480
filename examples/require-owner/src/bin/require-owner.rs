//! The Lambda function.

fn main() -> std::process::ExitCode {
    shared::lambda::run::<require_owner::RequireOwner>()
}
