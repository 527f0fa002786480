//! Why a fact about an image could not be had.

use std::fmt;

/// A failed lookup, in Ravelin's own words. It quotes no URL, header or body, since those may hold a
/// token, and so it may go to users and to the log.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub(crate) enum LookupError {
    #[error("no answer came in time")]
    TimedOut,
    #[error("{0}")]
    Connection(&'static str),
    #[error("{server} answered HTTP {code}{}", hint(*.code))]
    Status { server: Server, code: u16 },
    #[error("it refers to {0}, which is not listed: add that host to the registry's otherHosts")]
    UnlistedHost(String),
    #[error("it refers to an address that is not a plain HTTPS URL")]
    BadUrl,
    #[error("it sent {0} that is not valid")]
    Malformed(&'static str),
    #[error("it sent content that does not match its digest")]
    WrongDigest,
    #[error("its answer is larger than {} MiB", .0 >> 20)]
    TooLarge(usize),
    #[error("there are more than {0} {1}")]
    TooMany(usize, &'static str),
    #[error("its credentialsSecret cannot be read, and Ravelin's log says why")]
    UnreadableSecret,
    #[error("its credentialsSecret must hold user:password")]
    MalformedSecret,
    #[error("ECR's {operation} failed: {cause}")]
    Ecr { operation: &'static str, cause: String },
}

/// Who sent a status.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Server {
    Registry,
    TokenService,
}

impl fmt::Display for Server {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(match self {
            Self::Registry => "it",
            Self::TokenService => "its token service",
        })
    }
}

fn hint(code: u16) -> &'static str {
    match code {
        401 | 403 => {
            ": check that the repository exists, and that Ravelin's credentials may read it"
        }
        _ => "",
    }
}
