//! Updates a stored value that other workers may be writing too.

/// A write is tried again only when another got in first, so this many in a row is a fault.
pub const MAX_CONFLICTS: usize = 20;
