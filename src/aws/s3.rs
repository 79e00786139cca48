//! States under an S3 prefix.

use std::sync::OnceLock;

use async_trait::async_trait;
use aws_sdk_s3::Client;
use aws_sdk_s3::config::Region;
use aws_sdk_s3::types::Object;
use jiff::Timestamp;

use super::{Aws, failure, root_cause};
use crate::responder::ports::{Error, Listed, Result, Store};
use crate::responder::watcher::LOCK_SUFFIX;
use crate::terraform::facts;

pub struct S3Store {
    url: String,
    bucket: String,
    client: Client,
    /// For the bucket's own region, once it turns out to be another.
    redirected: OnceLock<Client>,
}

impl S3Store {
    pub fn new(aws: &Aws, url: &str) -> Result<Self> {
        let bucket = url.strip_prefix("s3://").and_then(|rest| rest.split('/').next());
        let bucket = bucket
            .filter(|it| !it.is_empty())
            .ok_or_else(|| Error::at(url, "write s3://BUCKET/PREFIX"))?;
        // An emulator or a gateway has no host name for each bucket.
        let config = aws_sdk_s3::config::Builder::from(&aws.0)
            .force_path_style(aws.0.endpoint_url().is_some());
        let client = Client::from_conf(config.build());
        Ok(Self { url: url.into(), bucket: bucket.into(), client, redirected: OnceLock::new() })
    }

    fn client(&self) -> &Client {
        self.redirected.get().unwrap_or(&self.client)
    }

    fn key<'a>(&self, location: &'a str) -> &'a str {
        location.get("s3://".len() + self.bucket.len() + 1..).unwrap_or_default()
    }

    fn listed(&self, object: &Object) -> Option<Listed> {
        Some(Listed {
            location: format!("s3://{}/{}", self.bucket, object.key()?),
            version: object.e_tag()?.into(),
            size: object.size()?.unsigned_abs(),
            written: object
                .last_modified()
                .and_then(|time| Timestamp::from_second(time.secs()).ok()),
        })
    }
}

#[async_trait]
impl Store for S3Store {
    fn location(&self) -> &str {
        &self.url
    }

    async fn list(&self) -> Result<Vec<Listed>> {
        let request =
            self.client().list_objects_v2().bucket(&self.bucket).prefix(self.key(&self.url));
        let pages = match request.into_paginator().send().try_collect().await {
            Ok(pages) => pages,
            Err(error) => {
                let region =
                    error.raw_response().and_then(|it| it.headers().get("x-amz-bucket-region"));
                let region = region.map(|region| Region::new(region.to_owned()));
                if region.is_none() || region.as_ref() == self.client().config().region() {
                    return Err(failure(&self.url, "listing", &error));
                }
                let client =
                    Client::from_conf(self.client.config().to_builder().region(region).build());
                self.redirected.set(client).map_err(|_| failure(&self.url, "listing", &error))?;
                return self.list().await;
            }
        };
        let mut all: Vec<_> = pages
            .iter()
            .flat_map(|page| page.contents())
            .filter_map(|it| self.listed(it))
            .collect();
        // The URL of one state means that state, and not others whose keys begin alike.
        if all.iter().any(|listed| listed.location == self.url && listed.size > 0) {
            all.retain(|it| {
                ["", facts::SUFFIX, LOCK_SUFFIX].contains(&&it.location[self.url.len()..])
            });
        }
        Ok(all)
    }

    async fn read(&self, location: &str, head: Option<u64>) -> Result<Vec<u8>> {
        let request = self.client().get_object().bucket(&self.bucket).key(self.key(location));
        let request = request.set_range(head.map(|length| format!("bytes=0-{length}")));
        let object = request.send().await.map_err(|error| failure(location, "reading", &error))?;
        let body =
            object.body.collect().await.map_err(|error| Error::at(location, root_cause(&error)))?;
        Ok(body.to_vec())
    }

    async fn write(&self, location: &str, bytes: Vec<u8>) -> Result<()> {
        let request = self.client().put_object().bucket(&self.bucket).key(self.key(location));
        let written = request.content_type("application/json").body(bytes.into()).send().await;
        written.map(drop).map_err(|error| failure(location, "writing", &error))
    }
}
