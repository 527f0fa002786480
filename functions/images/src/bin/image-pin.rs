//! The `image-pin` Lambda function.

fn main() -> std::process::ExitCode {
    shared::lambda::run::<images::ImagePin>()
}
