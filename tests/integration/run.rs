//! Runs the command in a scratch folder that holds a copy of the demo's files.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

pub const FRIDAY: &str = include_str!("../../demo/friday.jsonl");
pub const MONDAY: &str = include_str!("../../demo/monday.jsonl");
pub const NETWORK: &str = include_str!("../../demo/network/terraform.tfstate");
pub const APP: &str = include_str!("../../demo/app/terraform.tfstate");

const PASSPHRASE: &str = "DRIFTWIRE_STATE_PASSPHRASE";

/// A temporary working directory for the command.
pub struct Folder {
    root: TempDir,
    /// The value of `DRIFTWIRE_STATE_PASSPHRASE`, which is otherwise unset.
    pub passphrase: Option<&'static str>,
    /// Environment variables to set or, with `None`, to remove.
    pub environment: Vec<(&'static str, Option<String>)>,
}

/// The exit status and output of one command.
pub struct Run {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Folder {
    pub fn new() -> Self {
        let folder =
            Self { root: TempDir::new().unwrap(), passphrase: None, environment: Vec::new() };
        folder.write("friday.jsonl", FRIDAY);
        folder.write("states/network.tfstate", NETWORK);
        folder.write("states/app.tfstate", APP);
        folder.write("network/main.tf", include_str!("../../demo/network/main.tf"));
        folder
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.root.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    /// Runs `driftwire`. The arguments are split at whitespace, with no quoting.
    pub fn run(&self, arguments: &str) -> Run {
        self.pipe(arguments, b"")
    }

    /// Runs `driftwire` with `input` on its standard input.
    pub fn pipe(&self, arguments: &str, input: &[u8]) -> Run {
        self.run_with(Command::new(env!("CARGO_BIN_EXE_driftwire")), arguments, input)
    }

    /// Like [`Self::pipe`], with a command that starts `driftwire` in some other way.
    pub fn run_with(&self, mut command: Command, arguments: &str, input: &[u8]) -> Run {
        for (name, value) in &self.environment {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        let mut child = command
            .args(arguments.split_whitespace())
            .current_dir(self.root.path())
            .env_remove(PASSPHRASE)
            .envs(self.passphrase.map(|passphrase| (PASSPHRASE, passphrase)))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        child.stdin.take().unwrap().write_all(input).unwrap();
        let output = child.wait_with_output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Run {
            status: output.status.code().unwrap(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }

    /// Runs `replay` against the states in `states/`, with JSON output.
    pub fn replay(&self, arguments: &str) -> Run {
        self.run(&format!("replay --state states --format json {arguments}"))
    }
}

impl Run {
    /// Returns one field from each line of JSON output, or "null" where it is not a string.
    pub fn field(&self, name: &str) -> Vec<String> {
        let field = |finding: Value| finding[name].as_str().unwrap_or("null").into();
        lines(&self.stdout).into_iter().map(field).collect()
    }

    /// Asserts the exit status, and that standard error contains the message.
    #[track_caller]
    pub fn says(&self, status: i32, message: &str) -> &Self {
        assert!(self.stderr.contains(message), "no {message:?} in:\n{}", self.stderr);
        assert_eq!(self.status, status, "{}", self.stderr);
        self
    }
}

/// Parses JSON Lines.
pub fn lines(json: &str) -> Vec<Value> {
    json.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

pub fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::none());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}
