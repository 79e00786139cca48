//! Finds a trail's log files in S3 from a given day on, without listing the years before it.
//!
//! Their keys end in `CloudTrail/REGION/YEAR/MONTH/DAY/FILE`, where the date is that of delivery.

use futures_util::{StreamExt, TryStreamExt, stream};
use jiff::civil::Date;

use super::S3Backend;
use crate::ports::{Result, StateBackend};

const CONCURRENT_LISTINGS: usize = 16;

/// Returns the locations of the files. If `regions` is empty, every region is included.
pub async fn trail_files(
    backend: &S3Backend,
    since: Date,
    regions: &[String],
) -> Result<Vec<String>> {
    let since = since.strftime("%Y/%m/%d").to_string();
    let mut folders = vec![format!("{}/", backend.location().trim_end_matches('/'))];
    let mut files = Vec::new();
    while !folders.is_empty() {
        let listings = stream::iter(&folders)
            .map(|folder| backend.folder(folder))
            .buffered(CONCURRENT_LISTINGS);
        let (subfolders, found): (Vec<_>, Vec<_>) =
            listings.try_collect::<Vec<_>>().await?.into_iter().unzip();
        folders = subfolders
            .into_iter()
            .flatten()
            .filter(|folder| is_wanted(folder, &since, regions))
            .collect();
        files.extend(found.into_iter().flatten().map(|listed| listed.location));
    }
    files.retain(|file| {
        file.contains("/CloudTrail/") && (file.ends_with(".json.gz") || file.ends_with(".json"))
    });
    Ok(files)
}

/// Whether a folder can contain wanted files. A partial date is compared with as much of `since`:
/// for `2026/12/18`, the folders `2026/` and `2026/12/` are wanted, and `2026/11/` is not.
fn is_wanted(folder: &str, since: &str, regions: &[String]) -> bool {
    match folder.rsplit_once("/CloudTrail/").and_then(|(_, below)| below.split_once('/')) {
        Some((region, date)) => {
            let date = date.trim_end_matches('/');
            (regions.is_empty() || regions.iter().any(|wanted| wanted == region))
                && date >= since.get(..date.len()).unwrap_or(since)
        }
        // An account's folder also has digests, insights and other services' logs. Skip those.
        None => folder.ends_with("/CloudTrail/") || !is_in_an_account(folder),
    }
}

/// Whether a folder is directly inside an account's, as `AWSLogs/123456789012/Config/` is.
fn is_in_an_account(folder: &str) -> bool {
    let parent = folder.trim_end_matches('/').rsplit('/').nth(1).unwrap_or_default();
    folder.contains("/AWSLogs/")
        && parent.len() == 12
        && parent.bytes().all(|byte| byte.is_ascii_digit())
}
