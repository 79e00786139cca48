//! One running copy of the provider.

use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use prost::Message;
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};
use tokio::time::timeout;
use tonic::client::Grpc;
use tonic::transport::{Channel, Endpoint};
use tonic::{Code, Request};
use tonic_prost::ProstCodec;

use crate::ports::{Error, ErrorKind, Result};

/// A provider refuses to serve without this. It is a published constant, and no secret.
const COOKIE: &str = "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2";

/// A provider ignores Ctrl-C, and does not notice when its parent dies. So a shell starts it, and
/// kills it once standard input is closed, which happens however driftwire ends.
const WATCHDOG: &str = r#"trap '' HUP INT TERM; "$0" & exec >&-; read -r _; kill -9 $!"#;

/// The provider logs every value that it handles, unless each of these is turned off.
#[rustfmt::skip]
const LOGS: [&str; 8] = [
    "TF_LOG", "TF_LOG_PROVIDER", "TF_LOG_PROVIDER_AWS", "TF_LOG_SDK", "TF_LOG_SDK_FRAMEWORK",
    "TF_LOG_SDK_HELPER_SCHEMA", "TF_LOG_SDK_MUX", "TF_LOG_SDK_PROTO",
];

/// The provider gets its keys in its configuration, and must not find any others.
const NOT_INHERITED: [&str; 6] =
    ["TF_LOG", "AWS_ACCESS_KEY", "AWS_SECRET", "AWS_SESSION_TOKEN", "AWS_CONTAINER_", "DRIFTWIRE_"];

/// The schemas of all types take 7 MB.
const MAX_MESSAGE_BYTES: usize = 256 << 20;

/// Why a call to the provider has no answer.
pub enum Failure {
    /// The process has ended, as it does when the provider panics.
    Crashed,
    TimedOut(Duration),
    /// The provider is too old to have this call.
    Unsupported,
}

/// A provider that is ready for calls. It ends when this is dropped.
pub struct Process {
    channel: Channel,
    time_limit: Duration,
    _watchdog: Child,
    _socket_folder: TempDir,
}

impl Process {
    /// Starts the binary. `time_limit` is how long it may take over that, and over each call.
    pub async fn start(
        binary: &Path,
        endpoint: Option<&str>,
        time_limit: Duration,
    ) -> Result<Self> {
        let failed = |cause: &str| Error::new(format!("the provider {cause}"));
        let folder =
            TempDir::with_prefix("driftwire-").map_err(|_| failed("has no temporary folder"))?;
        let mut command = Command::new("/bin/sh");
        command.args(["-c", WATCHDOG]).arg(binary);
        for (name, _) in std::env::vars_os() {
            if NOT_INHERITED.iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
                command.env_remove(name);
            }
        }
        command
            .envs(LOGS.map(|name| (name, "off")))
            .envs(endpoint.map(|url| ("AWS_ENDPOINT_URL", url)));
        command
            .env("TF_PLUGIN_MAGIC_COOKIE", COOKIE)
            .env("PLUGIN_PROTOCOL_VERSIONS", "5")
            .env("TMPDIR", folder.path());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut watchdog =
            command.spawn().map_err(|_| failed("cannot be started without /bin/sh"))?;

        // It prints one line: `1|5|unix|PATH|grpc|`.
        let mut output =
            BufReader::new(watchdog.stdout.take().ok_or_else(|| failed("has no output"))?);
        let mut line = String::new();
        let is_read = timeout(time_limit, output.read_line(&mut line)).await.is_ok();
        let socket = match line.split('|').collect::<Vec<_>>()[..] {
            [_, "5", "unix", socket, "grpc", ..] => socket,
            _ if !is_read => {
                return Err(failed(&format!(
                    "did not start within {} seconds",
                    time_limit.as_secs()
                )));
            }
            _ => {
                return Err(failed(
                    "did not start, or is not a Terraform provider for this machine",
                ));
            }
        };
        let endpoint = Endpoint::from_shared(format!("unix://{socket}"))
            .map_err(|_| failed("named no socket"))?;
        Ok(Self {
            channel: endpoint.connect_lazy(),
            time_limit,
            _watchdog: watchdog,
            _socket_folder: folder,
        })
    }

    pub async fn call<A>(&self, method: &str, request: impl Message + 'static) -> Result<A, Failure>
    where
        A: Message + Default + 'static,
    {
        let path =
            format!("/tfplugin5.Provider/{method}").parse().map_err(|_| Failure::Unsupported)?;
        let mut client =
            Grpc::new(self.channel.clone()).max_decoding_message_size(MAX_MESSAGE_BYTES);
        let call = async {
            client.ready().await.map_err(|_| Failure::Crashed)?;
            match client.unary(Request::new(request), path, ProstCodec::default()).await {
                Ok(answer) => Ok(answer.into_inner()),
                Err(status) if status.code() == Code::Unimplemented => Err(Failure::Unsupported),
                Err(_) => Err(Failure::Crashed),
            }
        };
        timeout(self.time_limit, call).await.unwrap_or(Err(Failure::TimedOut(self.time_limit)))
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Crashed => Self::new("the provider crashed"),
            Failure::Unsupported => Self::new("the provider is too old for this"),
            Failure::TimedOut(time_limit) => Self::new(format!(
                "the provider did not answer within {} seconds",
                time_limit.as_secs()
            ))
            .with_kind(ErrorKind::Transient),
        }
    }
}
