//! The error of everything that touches the outside world.

use std::fmt::Display;

use serde::{Deserialize, Serialize};

/// The error codes with which AWS refuses a caller. S3 says `Forbidden` when it sends no body.
const DENIED_CODES: [&str; 5] = [
    "AccessDenied",
    "AccessDeniedException",
    "AuthorizationError",
    "Forbidden",
    "UnauthorizedOperation",
];
const THROTTLED_CODES: [&str; 5] = [
    "Throttling",
    "ThrottlingException",
    "RequestThrottled",
    "RequestThrottledException",
    "RequestLimitExceeded",
];

/// A failure, with a message that says where and why, and a kind for the code to act on.
#[derive(Debug, Clone, PartialEq, thiserror::Error, Serialize, Deserialize)]
#[error("{message}")]
#[serde(from = "String", into = "String")]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

/// The kinds of failure that some caller treats differently from the rest.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ErrorKind {
    /// The caller lacks a permission.
    Denied,
    /// AWS is throttling or has an internal error, so the same call may succeed in a moment.
    Transient,
    /// Other workers kept writing the same item first.
    Contended,
    Other,
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    pub fn new(message: impl Into<String>) -> Self {
        Self { kind: ErrorKind::Other, message: message.into() }
    }

    /// An error that reads `PLACE: CAUSE`, where the place is a file, a URL or a resource.
    pub fn at(place: impl Display, cause: impl Display) -> Self {
        Self::new(format!("{place}: {cause}"))
    }

    /// Puts a place in front of the message, and keeps the kind.
    pub fn within(self, place: impl Display) -> Self {
        Self::at(place, self.message).with_kind(self.kind)
    }

    pub fn with_kind(self, kind: ErrorKind) -> Self {
        Self { kind, ..self }
    }

    pub fn kind(&self) -> ErrorKind {
        self.kind
    }
}

impl ErrorKind {
    /// The kind of an AWS error code, such as `AccessDenied`.
    pub fn of_aws_code(code: &str) -> Self {
        if DENIED_CODES.contains(&code) {
            Self::Denied
        } else if THROTTLED_CODES.contains(&code) {
            Self::Transient
        } else {
            Self::Other
        }
    }
}

/// Version 1 of the index stores an error as one string. An AWS error has the form
/// `PLACE: ACTION failed: CODE: MESSAGE`, so its kind is restored from the code.
impl From<String> for Error {
    fn from(stored: String) -> Self {
        let code = stored.split_once(" failed: ").and_then(|(_, cause)| cause.split(':').next());
        Self { kind: code.map_or(ErrorKind::Other, ErrorKind::of_aws_code), message: stored }
    }
}

impl From<Error> for String {
    fn from(error: Error) -> Self {
        error.message
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stored_error_keeps_its_message_and_the_kind_of_its_aws_code() {
        for (stored, kind) in [
            ("s3://b/k: reading failed: AccessDenied: Access Denied", ErrorKind::Denied),
            ("s3://b/k: reading failed: Forbidden", ErrorKind::Denied),
            ("s3://b/k: KMS: decrypting failed: AccessDeniedException: no", ErrorKind::Denied),
            ("s3://b/AccessDenied: reading failed: NoSuchKey: gone", ErrorKind::Other),
            ("s3://b/Forbidden.tfstate: the JSON is cut short", ErrorKind::Other),
        ] {
            let error: Error = serde_json::from_value(stored.into()).unwrap();
            assert_eq!(error.kind(), kind, "{stored}");
            assert_eq!(serde_json::json!(error), stored);
        }
    }
}
