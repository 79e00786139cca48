//! `driftwire doctor`.
