//! Finds a trail's files since some day, without listing the years before it.
//!
//! Their keys end in `CloudTrail/REGION/YEAR/MONTH/DAY/FILE`, by the day that they were delivered.

use futures_util::{StreamExt, TryStreamExt, stream};
use jiff::civil::Date;

use super::S3Backend;
use crate::ports::{Result, StateBackend};

const CONCURRENT_LISTINGS: usize = 16;

pub async fn trail_files(
    backend: &S3Backend,
    since: Date,
    regions: &[String],
) -> Result<Vec<String>> {
    let since = since.strftime("%Y/%m/%d").to_string();
    let (mut folders, mut files) =
        (vec![format!("{}/", backend.location().trim_end_matches('/'))], Vec::new());
    while !folders.is_empty() {
        let listings = stream::iter(&folders)
            .map(|folder| backend.folder(folder))
            .buffered(CONCURRENT_LISTINGS);
        let (inner, found): (Vec<_>, Vec<_>) =
            listings.try_collect::<Vec<_>>().await?.into_iter().unzip();
        folders = inner.into_iter().flatten().filter(|it| is_wanted(it, &since, regions)).collect();
        files.extend(found.into_iter().flatten().map(|listed| listed.location));
    }
    files.retain(|it| {
        it.contains("/CloudTrail/") && (it.ends_with(".json.gz") || it.ends_with(".json"))
    });
    Ok(files)
}

fn is_wanted(folder: &str, since: &str, regions: &[String]) -> bool {
    match folder.rsplit_once("/CloudTrail/").and_then(|(_, below)| below.split_once('/')) {
        Some((region, day)) => {
            let day = day.trim_end_matches('/');
            (regions.is_empty() || regions.iter().any(|it| it == region))
                && day >= since.get(..day.len()).unwrap_or(since)
        }
        // Digests, insights and other services' logs lie beside the trail.
        None => folder.ends_with("/CloudTrail/") || !is_in_an_account(folder),
    }
}

fn is_in_an_account(folder: &str) -> bool {
    let parent = folder.trim_end_matches('/').rsplit('/').nth(1).unwrap_or_default();
    folder.contains("/AWSLogs/")
        && parent.len() == 12
        && parent.bytes().all(|byte| byte.is_ascii_digit())
}
