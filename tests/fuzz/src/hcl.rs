//! Code gives facts that read back as they were written, and lines that are in its files.

use std::path::Path;

use crate::catalog::is_catalogued;
use crate::terraform::facts::SourceFacts;
use crate::terraform::source;

/// Form feeds divide the input among these.
const FILES: [&str; 4] = ["main.tf", "child/main.tf", "terraform.tfvars", "override.tf"];

pub fn hcl(input: &[u8]) {
    if let Ok(facts) = SourceFacts::parse(input) {
        return round_trip(&facts);
    }
    let Ok(text) = str::from_utf8(input) else { return };
    let files: Vec<_> = match text.starts_with('{') {
        true => vec![("main.tf.json", text)],
        false => FILES.into_iter().zip(text.split('\x0C')).collect(),
    };
    let (files, root) = (&files[..], Path::new(""));
    let Ok((facts, _)) = source::read(&files, root, is_catalogued) else { return };
    round_trip(&facts);

    let mut addresses = facts.resources.values().flatten().flat_map(|it| &it.addresses);
    assert!(addresses.clone().take(50).all(|address| !facts.lacks(address)));
    if let Some(found) = addresses.next_back().and_then(|it| source::locate(&files, root, it)) {
        let lines = found.line..=text.lines().count();
        assert!(found.arguments.values().all(|it| lines.contains(&it.line)));
    }
}

fn round_trip(facts: &SourceFacts) {
    let again = SourceFacts::parse(facts.to_json().as_bytes()).unwrap();
    assert!(again.resources.keys().eq(facts.resources.keys()));
    assert_eq!(again.outline(), facts.outline());
}
