//! `driftwire plan`.
