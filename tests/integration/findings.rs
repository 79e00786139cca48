//! `driftwire findings`.
