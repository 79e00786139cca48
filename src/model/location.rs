//! Where a state is stored: in S3 or on disk.

use std::fmt;

/// The location of a state, or of a folder or prefix of states. It is stored and shown as the text
/// that users write, such as `s3://acme-state/prod/`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum StateLocation<'a> {
    /// A location of the form `s3://BUCKET/KEY`.
    S3 {
        /// The bucket's name.
        bucket: &'a str,
        /// A key or a prefix. It is empty for a whole bucket.
        key: &'a str,
    },
    /// A path on disk.
    File(&'a str),
}

impl<'a> StateLocation<'a> {
    /// Reads a location. Anything that does not start with `s3://` is a path on disk.
    pub fn parse(text: &'a str) -> Self {
        let Some(rest) = text.strip_prefix("s3://") else { return Self::File(text) };
        let (bucket, key) = rest.split_once('/').unwrap_or((rest, ""));
        Self::S3 { bucket, key }
    }

    pub fn is_file(self) -> bool {
        matches!(self, Self::File(_))
    }

    /// Whether the object at `other` is this one, or under this prefix. A bucket's name matches
    /// whole, so `s3://acme` does not have `s3://acme-eu/app`.
    pub fn contains(self, other: &str) -> bool {
        match (self, StateLocation::parse(other)) {
            (Self::S3 { bucket, key: prefix }, StateLocation::S3 { bucket: other_bucket, key }) => {
                bucket == other_bucket && key.starts_with(prefix)
            }
            _ => false,
        }
    }

    /// The key within the bucket, or the path on disk.
    pub fn path(self) -> &'a str {
        match self {
            Self::S3 { key, .. } => key,
            Self::File(path) => path,
        }
    }
}

impl fmt::Display for StateLocation<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::S3 { bucket, key } => write!(f, "s3://{bucket}/{key}"),
            Self::File(path) => f.write_str(path),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::StateLocation::{self, File, S3};

    #[test]
    fn a_location_is_a_key_in_a_bucket_or_else_a_path() {
        for (text, location) in [
            ("s3://acme/env:/prod/a.tfstate", S3 { bucket: "acme", key: "env:/prod/a.tfstate" }),
            ("s3://acme/", S3 { bucket: "acme", key: "" }),
            ("states/s3://a", File("states/s3://a")),
        ] {
            assert_eq!(StateLocation::parse(text), location);
            assert_eq!(location.to_string(), text);
        }
        assert_eq!(StateLocation::parse("s3://acme"), S3 { bucket: "acme", key: "" });
    }

    #[test]
    fn a_bucket_matches_whole_and_a_key_by_its_start() {
        for (prefix, location, is_inside) in [
            ("s3://acme", "s3://acme/a.tfstate", true),
            ("s3://acme", "s3://acme-eu/a.tfstate", false),
            ("s3://acme/prod", "s3://acme/prod-eu/a.tfstate", true),
            ("s3://acme/prod/", "s3://acme/prod-eu/a.tfstate", false),
        ] {
            assert_eq!(StateLocation::parse(prefix).contains(location), is_inside, "{location}");
        }
    }
}
