//! Tests of the built binaries that need no cluster: only the Lambda emulator and the SAM CLI.

mod admission_configuration;
mod architecture;
mod bad_input;
mod check;
mod command_line;
mod dispatch;
mod expiring_exceptions;
mod game_servers;
mod images;
mod injectors;
mod logs;
mod manual;
mod odd_events;
mod onboard;
mod onboard_checks;
mod own_endpoint;
mod pod_security;
mod policies;
mod schema;
mod serve;
mod settings_digest;
mod strategic_merge;
mod support;
mod template;
mod text_files;
mod validate;
