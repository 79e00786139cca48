//! `driftwire policy`.
