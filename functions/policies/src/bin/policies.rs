//! The `policies` Lambda function.

fn main() -> std::process::ExitCode {
    shared::lambda::run::<policies::Policies>()
}
