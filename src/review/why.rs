//! What an apply does to a drift, and why.

use serde::Serialize;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Fate {
    Reverted,
    Remains,
    Adopted,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Why {
    Overwritten,
    Unknown,
    Recreated,
    Replaced,
    Destroyed,
    Asked,
    Imported,
    Dropped,
    RefreshOnly,
    Unplanned,
    Unseen,
    Duplicate,
    Unowned,
    Ignored,
    Unsure,
    Clean,
    Hidden,
}

impl Why {
    pub fn fate(self) -> Fate {
        self.row().0
    }

    pub fn words(self) -> &'static str {
        self.row().1
    }

    fn row(self) -> (Fate, &'static str) {
        use Fate::{Adopted, Remains, Reverted};
        match self {
            Self::Overwritten => (Reverted, "the apply makes it what the code says"),
            Self::Unknown => {
                (Reverted, "the apply overwrites it with a value that is not yet known")
            }
            Self::Recreated => (Reverted, "the apply creates the resource again"),
            Self::Replaced => (Reverted, "the apply replaces the resource"),
            Self::Destroyed => (Reverted, "the apply destroys the resource"),
            Self::Asked => (Adopted, "the code now asks for it"),
            Self::Imported => (Adopted, "the apply imports it"),
            Self::Dropped => (Adopted, "the code no longer has the resource"),
            Self::RefreshOnly => (Remains, "a refresh-only plan changes nothing in the cloud"),
            Self::Unplanned => (Remains, "the resource that answers for it is not in this plan"),
            Self::Unseen => {
                (Remains, "the plan does not see it: it may be older, or not refreshed")
            }
            Self::Duplicate => {
                (Remains, "the apply will fail to create a rule that is already there; import it")
            }
            Self::Unowned => (Remains, "nothing in the code owns it, so the plan is blind to it"),
            Self::Ignored => (Remains, "the code ignores changes to it"),
            Self::Unsure => {
                (Remains, "the code asks for it or ignores it, and the plan does not tell which")
            }
            Self::Clean => (Remains, "the plan finds no difference in the resource"),
            Self::Hidden => {
                (Remains, "the value is not known, and the plan is not seen to undo it")
            }
        }
    }
}
