//! A shell script in which everything that a user typed is a quoted variable.

use std::fmt;

use shared::quote::shell_word;

pub struct Script(String);

impl Script {
    pub fn new() -> Self {
        Self("#!/usr/bin/env bash\n# Read this, then run it from the folder that holds template.yaml.\nset -euo pipefail\n\n".to_owned())
    }

    pub fn set(&mut self, variable: &str, value: &str) {
        self.0 += &format!("{variable}={}\n", shell_word(value));
    }

    pub fn append(&mut self, steps: &str) {
        self.0 += "\n";
        self.0 += steps;
    }
}

impl fmt::Display for Script {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(self.0.trim_end())
    }
}
