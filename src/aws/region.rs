//! Finds the region in the name of a resource.

/// The region in an ARN, or in any of the forms that a queue's URL has.
pub fn region_of(target: &str) -> Option<&str> {
    if let Some(arn) = target.strip_prefix("arn:") {
        return arn.split(':').nth(2).filter(|region| !region.is_empty());
    }
    let host = target.strip_prefix("https://")?.split('/').next()?;
    match host.split('.').collect::<Vec<_>>()[..] {
        ["queue", "amazonaws", "com"] => Some("us-east-1"),
        ["sqs" | "sqs-fips", region, ..]
        | [region, "queue", "amazonaws", ..]
        | [_, "sqs", region, "vpce", ..] => Some(region),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_arn_or_a_queues_url_gives_its_region() {
        for target in [
            "arn:aws:secretsmanager:eu-west-1:123456789012:secret:hook",
            "https://sqs.eu-west-1.amazonaws.com/123456789012/alerts",
            "https://sqs-fips.eu-west-1.amazonaws.com/123456789012/alerts",
            "https://eu-west-1.queue.amazonaws.com/123456789012/alerts",
            "https://vpce-0a1b-c2d3.sqs.eu-west-1.vpce.amazonaws.com/123456789012/alerts",
        ] {
            assert_eq!(region_of(target), Some("eu-west-1"), "{target}");
        }
        assert_eq!(region_of("https://queue.amazonaws.com/123456789012/a"), Some("us-east-1"));
        assert_eq!(["/hooks/slack", "arn:aws:s3:::bucket"].map(region_of), [None; 2]);
    }
}
