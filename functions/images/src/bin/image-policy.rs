//! The `image-policy` Lambda function.

fn main() -> std::process::ExitCode {
    shared::lambda::run::<images::ImagePolicy>()
}
