//! `driftwire report`.
