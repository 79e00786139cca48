//! The calls that the AWS provider makes for each resource type.
//!
//! `make schema` writes `provider_calls.tsv` from the provider's binary. Its columns are the type,
//! its event source, and the calls that write, delete and read it. A call to another service is
//! written with that service's event source, as in `ec2:DescribeVpcs`.

const TABLE: &str = include_str!("provider_calls.tsv");

/// Whether the provider makes this call, in any service, to create, change or delete something.
pub fn is_write(event: &str) -> bool {
    let columns = TABLE.lines().flat_map(|row| row.split('\t').skip(2).take(2));
    columns.flat_map(str::split_whitespace).any(|call| call.rsplit(':').next() == Some(event))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::catalog::services;

    #[test]
    fn writes_and_deletions_are_known_and_reads_are_not() {
        assert!(
            ["UpdateJob", "DeletePipeline", "RegisterScalableTarget"].into_iter().all(is_write)
        );
        assert!(!["GetJob", "glue", ""].into_iter().any(is_write));
    }

    #[test]
    fn every_catalogued_type_has_a_row() {
        let has_row = |kind: &&str| TABLE.lines().any(|row| row.split('\t').next() == Some(kind));
        let types = services::tables().flat_map(|table| table.types).map(|kind| kind.name);
        assert_eq!(types.filter(|kind| !has_row(kind)).collect::<Vec<_>>(), [""; 0]);
    }
}
