//! `driftwire scan`.
