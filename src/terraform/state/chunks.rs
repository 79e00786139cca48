//! Cuts a large state between its resources, so that the pieces can be parsed in parallel.
//!
//! A cut is found by searching the text, so it is only a guess. Parsing confirms it: if a piece
//! begins at a resource and parses, it also ends at one.

use memchr::memmem;

/// Finds the last boundary between two resources, and returns where the first ends and the second
/// starts. It recognizes a resource that begins as Terraform and OpenTofu write one: with
/// `"mode": "managed"`, perhaps after `"module"`.
pub fn cut(json: &[u8]) -> Option<(usize, usize)> {
    memmem::rfind_iter(json, b"\"managed\"").find_map(|managed| {
        // Where `token` starts, if only whitespace separates it from `end`.
        let before = |end: usize, token: &[u8]| {
            Some(json[..end].trim_ascii_end().strip_suffix(token)?.len())
        };
        let mode = before(before(managed, b":")?, b"\"mode\"")?;
        let module = || memmem::rfind(&json[..before(mode, b"\",")?], b"\"module\"");
        let start = before(mode, b"{").or_else(|| before(module()?, b"{"))?;
        let end = before(start, b",")?;
        before(end, b"}").map(|_| (end, start))
    })
}

/// Adds the opening and closing JSON that a piece needs to parse as a state of its own.
pub fn complete(mut piece: Vec<u8>, is_first: bool, is_last: bool) -> Vec<u8> {
    if !is_first {
        piece.splice(..0, *br#"{"version":4,"lineage":"","resources":["#);
    }
    if !is_last {
        // The parser checks that this marker lands in `resources`, and not in some other list.
        piece.extend(br#",{"mode":"cut","type":"","name":""}],"driftwire_cut":true}"#);
    }
    piece
}
