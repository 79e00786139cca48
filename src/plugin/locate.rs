//! Finds the AWS provider that Terraform or OpenTofu has already installed.

use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::ports::{Error, Result};

/// Below a plugin folder, a binary is at `HOST/hashicorp/aws/VERSION/PLATFORM/FILE`.
const DEPTH: usize = 6;

/// The binary that `flag` names, or the newest in the folder that it names. Without it, the newest
/// in the `.terraform` of these root modules, or else in the plugin cache.
pub fn locate(flag: Option<&Path>, roots: &[PathBuf]) -> Result<PathBuf> {
    let found = match flag {
        Some(path) if path.is_file() => Some(path.into()),
        Some(path) if path.is_dir() => newest([path.into(), data_folder(path)]),
        Some(path) => return Err(Error::at(path.display(), "no such file")),
        None => {
            newest(roots.iter().map(|root| data_folder(root))).or_else(|| newest(plugin_caches()))
        }
    };
    let binary = found.ok_or_else(|| match flag {
        Some(path) => Error::at(path.display(), "there is no terraform-provider-aws in it"),
        None => Error::new("no AWS provider in .terraform or the plugin cache: run `terraform init` in the source, or give --provider"),
    })?;
    binary.canonicalize().map_err(|cause| Error::at(binary.display(), cause))
}

fn data_folder(root: &Path) -> PathBuf {
    root.join(variable("TF_DATA_DIR").unwrap_or(".terraform".into())).join("providers")
}

fn variable(name: &str) -> Option<PathBuf> {
    std::env::var_os(name).filter(|value| !value.is_empty()).map(Into::into)
}

/// `TF_PLUGIN_CACHE_DIR`, the `plugin_cache_dir` of the CLI's configuration, and the usual folder.
fn plugin_caches() -> Vec<PathBuf> {
    let home = variable("HOME").unwrap_or_default();
    let files = variable("TF_CLI_CONFIG_FILE")
        .map_or(vec![home.join(".terraformrc"), home.join(".tofurc")], |file| vec![file]);
    let configured = files.iter().filter_map(|file| {
        let text = std::fs::read_to_string(file).ok()?;
        let line = text.lines().find(|line| line.trim_start().starts_with("plugin_cache_dir"))?;
        let folder = line.split('"').nth(1)?.replace("${HOME}", "$HOME");
        Some(folder.replace("$HOME", &home.to_string_lossy()).into())
    });
    let usual = home.join(".terraform.d/plugin-cache");
    variable("TF_PLUGIN_CACHE_DIR").into_iter().chain(configured).chain([usual]).collect()
}

/// The highest version for this machine. A newer provider can read an older one's state.
fn newest(folders: impl IntoIterator<Item = PathBuf>) -> Option<PathBuf> {
    let system = std::env::consts::OS.replace("macos", "darwin");
    let processor = std::env::consts::ARCH.replace("x86_64", "amd64").replace("aarch64", "arm64");
    let platform = format!("{system}_{processor}");
    let version = |path: &Path| {
        let steps: Vec<_> = path.iter().rev().take(3).filter_map(|step| step.to_str()).collect();
        let [file, folder, version] = steps[..] else { return None };
        let is_aws =
            file == "terraform-provider-aws" || file.starts_with("terraform-provider-aws_");
        let is_for_another_machine = *folder != platform
            && ["linux_", "darwin_", "windows_"].iter().any(|system| folder.starts_with(system));
        let numbers = version.split('.').map(|number| number.parse::<u32>().unwrap_or_default());
        (is_aws && !is_for_another_machine && path.is_file()).then(|| numbers.collect::<Vec<_>>())
    };
    let entries = folders
        .into_iter()
        .flat_map(|folder| WalkDir::new(folder).follow_links(true).max_depth(DEPTH));
    let binaries =
        entries.flatten().filter_map(|entry| Some((version(entry.path())?, entry.into_path())));
    binaries.max().map(|(_, path)| path)
}
