//! The state backend for S3: lists and reads the states under a prefix.

use std::sync::OnceLock;

use async_trait::async_trait;
use aws_sdk_s3::Client;
use aws_sdk_s3::config::Region;
use aws_sdk_s3::config::http::HttpResponse;
use aws_sdk_s3::operation::get_object::GetObjectOutput;
use aws_sdk_s3::operation::list_objects_v2::ListObjectsV2Output;
use aws_sdk_s3::primitives::DateTime;
use aws_sdk_s3::types::{Object, ObjectVersion};
use jiff::Timestamp;

use super::dynamodb::LockTable;
use super::{Aws, failure, root_cause};
use crate::config::Bucket;
use crate::model::StateLocation;
use crate::ports::{Error, ErrorKind, ListedFile, Result, StateBackend};
use crate::states::LOCK_SUFFIX;
use crate::terraform::facts;

/// The objects under one `s3://BUCKET/PREFIX` URL.
pub struct S3Backend {
    url: String,
    bucket: String,
    client: Client,
    /// A client for the bucket's region, once S3 has said that it is not the configured one.
    redirected: OnceLock<Client>,
    lock_table: Option<LockTable>,
}

impl S3Backend {
    /// Sets up the backend with the bucket's role and lock table, if `buckets` gives any. It makes
    /// no network call.
    pub async fn open(aws: &Aws, url: &str, buckets: &[Bucket]) -> Result<Self> {
        let bucket = match StateLocation::parse(url) {
            StateLocation::S3 { bucket, .. } if !bucket.is_empty() => bucket,
            _ => return Err(Error::at(url, "write s3://BUCKET/PREFIX")),
        };
        let Bucket { role, lock_table, .. } =
            buckets.iter().find(|settings| settings.name == bucket).cloned().unwrap_or_default();
        let aws = match role {
            Some(role) => aws.as_role(&role).await,
            None => aws.clone(),
        };
        // An emulator or a gateway has no host name for each bucket, so the bucket goes in the
        // path.
        let config = aws_sdk_s3::config::Builder::from(&aws.0)
            .force_path_style(aws.0.endpoint_url().is_some());
        Ok(Self {
            url: url.into(),
            bucket: bucket.into(),
            client: Client::from_conf(config.build()),
            redirected: OnceLock::new(),
            lock_table: lock_table.map(|table| LockTable::new(&aws, &table)),
        })
    }

    /// Lists the subfolders and the objects directly inside a folder.
    pub async fn folder(&self, location: &str) -> Result<(Vec<String>, Vec<ListedFile>)> {
        let pages = self.pages(location, Some("/")).await?;
        let folders = pages
            .iter()
            .flat_map(|page| page.common_prefixes())
            .filter_map(|folder| folder.prefix());
        Ok((folders.map(|key| self.location_of(key)).collect(), self.objects(&pages)))
    }

    /// Passes an object to `consume` piece by piece, so that it need not fit in memory.
    pub async fn stream(
        &self,
        mut consume: impl FnMut(&[u8]) -> std::io::Result<()>,
    ) -> Result<()> {
        let request = self.client.get_object().bucket(&self.bucket).key(key_of(&self.url));
        let mut body =
            request.send().await.map_err(|error| failure(&self.url, "reading", &error))?.body;
        while let Some(piece) =
            body.try_next().await.map_err(|cause| Error::at(&self.url, root_cause(&cause)))?
        {
            consume(&piece).map_err(|cause| Error::at(&self.url, cause))?;
        }
        Ok(())
    }

    async fn pages(
        &self,
        location: &str,
        delimiter: Option<&str>,
    ) -> Result<Vec<ListObjectsV2Output>> {
        loop {
            let client = self.client();
            let request = client.list_objects_v2().bucket(&self.bucket).prefix(key_of(location));
            match request
                .set_delimiter(delimiter.map(Into::into))
                .into_paginator()
                .send()
                .try_collect()
                .await
            {
                Err(error) if self.follow_redirect(client, error.raw_response()) => {}
                pages => return pages.map_err(|error| failure(location, "listing", &error)),
            }
        }
    }

    /// Switches to the bucket's region if S3 rejected a request for using another. Returns whether
    /// to make the request again.
    fn follow_redirect(&self, used: &Client, response: Option<&HttpResponse>) -> bool {
        let region = response.and_then(|response| response.headers().get("x-amz-bucket-region"));
        let Some(region) = region.map(|region| Region::new(region.to_owned())) else {
            return false;
        };
        let new_client =
            || Client::from_conf(self.client.config().to_builder().region(region.clone()).build());
        used.config().region() != Some(&region)
            && self.redirected.get_or_init(new_client).config().region() == Some(&region)
    }

    fn objects(&self, pages: &[ListObjectsV2Output]) -> Vec<ListedFile> {
        pages
            .iter()
            .flat_map(|page| page.contents())
            .filter_map(|object| self.listed(object))
            .collect()
    }

    fn client(&self) -> &Client {
        self.redirected.get().unwrap_or(&self.client)
    }

    fn location_of(&self, key: &str) -> String {
        StateLocation::S3 { bucket: &self.bucket, key }.to_string()
    }

    fn listed(&self, object: &Object) -> Option<ListedFile> {
        Some(ListedFile {
            location: self.location_of(object.key()?),
            version: object.e_tag()?.into(),
            size: object.size()?.unsigned_abs(),
            written: object.last_modified().and_then(timestamp),
        })
    }

    fn listed_version(&self, version: &ObjectVersion) -> Option<ListedFile> {
        Some(ListedFile {
            location: self.location_of(version.key()?),
            version: version.version_id()?.into(),
            size: version.size()?.unsigned_abs(),
            written: version.last_modified().and_then(timestamp),
        })
    }

    /// Starts to download an object, or its first `head` bytes.
    async fn get(
        &self,
        location: &str,
        version: Option<&str>,
        head: Option<u64>,
    ) -> Result<GetObjectOutput> {
        loop {
            let client = self.client();
            let request = (client.get_object().bucket(&self.bucket).key(key_of(location)))
                .set_version_id(version.map(Into::into))
                .set_range(head.map(|length| format!("bytes=0-{length}")));
            let error = match request.send().await {
                Ok(object) => return Ok(object),
                Err(error) if self.follow_redirect(client, error.raw_response()) => continue,
                Err(error) => error,
            };
            // S3 has many codes for a refusal: the object is archived, its key is disabled, and so
            // on.
            let is_refused = head.is_some()
                && error
                    .raw_response()
                    .is_some_and(|response| [400, 403, 404].contains(&response.status().as_u16()));
            let error = failure(location, "reading", &error);
            return Err(if is_refused { error.with_kind(ErrorKind::Denied) } else { error });
        }
    }
}

#[async_trait]
impl StateBackend for S3Backend {
    fn location(&self) -> &str {
        &self.url
    }

    async fn list(&self) -> Result<Vec<ListedFile>> {
        let mut all = self.objects(&self.pages(&self.url, None).await?);
        // If the URL names one state, keep only that state, its source facts and its lock. For
        // example, `app.tfstate` must not match `app.tfstate.backup`.
        if all.iter().any(|listed| listed.location == self.url && listed.size > 0) {
            all.retain(|listed| {
                ["", facts::SUFFIX, LOCK_SUFFIX].contains(&&listed.location[self.url.len()..])
            });
        }
        Ok(all)
    }

    async fn list_at(&self, location: &str) -> Result<Vec<ListedFile>> {
        Ok(self.folder(location).await?.1)
    }

    async fn locks(&self) -> Result<Vec<(String, Vec<u8>)>> {
        let Some(table) = &self.lock_table else { return Ok(Vec::new()) };
        let mut locks = table.locks(&format!("{}/{}", self.bucket, key_of(&self.url))).await?;
        locks.retain(|(state, _)| StateLocation::parse(&self.url).contains(state));
        Ok(locks)
    }

    async fn read(&self, location: &str, head: Option<u64>) -> Result<Vec<u8>> {
        download(location, self.get(location, None, head).await?).await
    }

    fn region(&self) -> Option<String> {
        self.client().config().region().map(ToString::to_string)
    }

    async fn versions(&self, location: &str, since: Timestamp) -> Result<Vec<ListedFile>> {
        let key = key_of(location);
        let mut versions = Vec::new();
        let mut marker = None;
        loop {
            let page = (self.client().list_object_versions().bucket(&self.bucket).prefix(key))
                .set_key_marker(marker.as_ref().map(|_| key.into()))
                .set_version_id_marker(marker)
                .send()
                .await
                .map_err(|error| failure(location, "listing versions", &error))?;
            let listed = page.versions().iter().filter_map(|version| self.listed_version(version));
            versions.extend(listed.filter(|version| version.location == location));
            // The key itself is listed first, and then longer ones such as that of its lock.
            let has_more = page.next_key_marker() == Some(key)
                && versions.iter().all(|version| version.written >= Some(since));
            marker = page.next_version_id_marker.filter(|_| has_more);
            if marker.is_none() {
                break;
            }
        }
        // A bucket without versioning lists each object once, with this id.
        if versions.iter().all(|version| version.version == "null") {
            versions.clear();
        }
        versions.sort_by_key(|version| std::cmp::Reverse(version.written));
        versions.truncate(versions.partition_point(|version| version.written >= Some(since)) + 1);
        Ok(versions)
    }

    async fn read_version(&self, listed: &ListedFile) -> Result<Vec<u8>> {
        let ListedFile { location, version, .. } = listed;
        download(location, self.get(location, Some(version), None).await?).await
    }

    /// Many state buckets refuse a write that does not ask for their encryption. The settings come
    /// with the state's first byte, which needs no other permission than reading the state does.
    async fn write_facts(&self, state: &str, bytes: Vec<u8>) -> Result<()> {
        let like = self.get(state, None, Some(0)).await?;
        let location = format!("{state}{}", facts::SUFFIX);
        let request = (self.client().put_object().bucket(&self.bucket).key(key_of(&location)))
            .set_server_side_encryption(like.server_side_encryption)
            .set_ssekms_key_id(like.ssekms_key_id)
            .set_bucket_key_enabled(like.bucket_key_enabled.filter(|is_enabled| *is_enabled));
        let written = request.content_type("application/json").body(bytes.into()).send().await;
        written.map(drop).map_err(|error| failure(&location, "writing", &error))
    }
}

/// Copies each chunk as it arrives. Collecting them first would need twice a state's size in
/// memory.
async fn download(location: &str, mut object: GetObjectOutput) -> Result<Vec<u8>> {
    let length = object.content_length.and_then(|length| usize::try_from(length).ok());
    let mut bytes = Vec::with_capacity(length.unwrap_or_default());
    while let Some(chunk) =
        object.body.try_next().await.map_err(|error| Error::at(location, root_cause(&error)))?
    {
        bytes.extend_from_slice(&chunk);
    }
    Ok(bytes)
}

fn timestamp(time: &DateTime) -> Option<Timestamp> {
    Timestamp::from_second(time.secs()).ok()
}

fn key_of(location: &str) -> &str {
    StateLocation::parse(location).path()
}
