//! The HTTP client for webhooks, and for the AWS calls that are made without the SDK.

use std::time::Duration;

use reqwest::{Client, redirect};

/// Makes a client that follows no redirects, since one could take a secret to another host.
pub fn http_client(timeout: Duration) -> reqwest::Result<Client> {
    // This fails only if a provider is installed already.
    #[allow(deprecated, reason = "ring has no post-quantum key exchange, but the SDK shares it")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    Client::builder().timeout(timeout).redirect(redirect::Policy::none()).build()
}
