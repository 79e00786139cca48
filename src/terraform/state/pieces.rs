//! Cuts a large state between its resources, so that the pieces can be parsed side by side.
//!
//! A cut is a guess, and parsing proves it: a piece that begins at a resource and is whole ends at one.

use memchr::memmem;

/// Between the last two resources that begin as Terraform and OpenTofu write them.
pub fn cut(json: &[u8]) -> Option<(usize, usize)> {
    memmem::rfind_iter(json, b"\"managed\"").find_map(|at| {
        let before = |end: usize, token: &[u8]| {
            Some(json[..end].trim_ascii_end().strip_suffix(token)?.len())
        };
        let mode = before(before(at, b":")?, b"\"mode\"")?;
        let module = || memmem::rfind(&json[..before(mode, b"\",")?], b"\"module\"");
        let start = before(mode, b"{").or_else(|| before(module()?, b"{"))?;
        let end = before(start, b",")?;
        before(end, b"}").map(|_| (end, start))
    })
}

/// Makes a piece into a state of its own.
pub fn complete(mut piece: Vec<u8>, is_first: bool, is_last: bool) -> Vec<u8> {
    if !is_first {
        piece.splice(..0, *br#"{"version":4,"lineage":"","resources":["#);
    }
    if !is_last {
        // The marker shows which list the cut fell in.
        piece.extend(br#",{"mode":"cut","type":"","name":""}],"driftwire_cut":true}"#);
    }
    piece
}
