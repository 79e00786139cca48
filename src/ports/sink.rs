//! Where alerts are sent.

use async_trait::async_trait;
use jiff::SignedDuration;

use super::{Error, Result};
use crate::model::Finding;

#[async_trait]
pub trait Sink: Send + Sync {
    fn class(&self) -> SinkClass;
    /// Sends one message. Only a chat is given more than one finding.
    async fn send(&self, findings: &[Finding]) -> Result<(), SinkError>;
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SinkClass {
    /// It takes every finding, as fast as they come.
    Queue,
    /// As a queue, but it may ask for a pause.
    Webhook,
    /// People read it, so it gets few messages.
    Chat,
}

#[derive(Debug, thiserror::Error)]
pub enum SinkError {
    /// Other alerts would fare no better just now.
    #[error(transparent)]
    Down(#[from] Error),
    #[error(transparent)]
    Refused(Error),
    #[error("it asks for a pause of {0:#}")]
    Busy(SignedDuration),
}
