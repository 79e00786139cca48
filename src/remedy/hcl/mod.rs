//! The code that adopts a change, to paste. It is written as its neighbours are.

mod arguments;
mod members;

use std::fmt;

use crate::ledger::FindingDetails;
use crate::model::{DeclaredAs, Item, Kind, PropertyPath, PropertyValue, Style, TAGS};
use crate::terraform::address::Address;
use crate::terraform::source::Located;
use crate::util::text::escape_controls;

/// Finds a resource in the code, where that is at hand.
pub type Locate<'a> = &'a dyn Fn(&Address) -> Option<Located>;

/// Valid HCL as a whole: each step is a comment, and the code that it speaks of.
#[derive(serde::Serialize)]
pub struct Adoption {
    pub steps: Vec<Step>,
}

#[derive(serde::Serialize)]
pub struct Step {
    pub action: Action,
    pub instruction: String,
    /// The resource to edit, and the path of the argument that the code replaces.
    pub address: String,
    pub argument: Option<String>,
    pub file: Option<String>,
    pub line: Option<usize>,
    pub hcl: String,
}

#[derive(Clone, Copy, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    /// Add the code to the root module.
    Append,
    /// Add the code inside the resource's block.
    Insert,
    /// Put the code in place of the argument.
    Replace,
    /// Follow the instruction.
    Edit,
}

/// There is none for a resolved finding, or where the new value is not known.
pub fn adoption(details: &FindingDetails, locate: Locate) -> Option<Adoption> {
    let sentence = details.finding.adopt.as_ref()?;
    let target =
        details.expectation.and_then(|expectation| Target::new(&expectation.owner.address, locate));
    let steps = target.as_ref().and_then(|target| steps(details, target, locate));
    let told = || {
        let words = format!("To adopt it, {sentence}");
        let argument = details.finding.attribute.as_deref().unwrap_or_default();
        let target = target.unwrap_or_default();
        vec![target.step(
            Action::Edit,
            argument,
            format!("{words}{}.", target.place(argument)),
            String::new(),
        )]
    };
    Some(Adoption { steps: steps.unwrap_or_else(told) })
}

fn steps(details: &FindingDetails, target: &Target, locate: Locate) -> Option<Vec<Step>> {
    let expectation = details.expectation?;
    let argument = expectation.argument.as_deref()?;
    let step = match (&details.property.path, details.actual?) {
        _ if details.finding.kind == Kind::Deleted => None,
        (PropertyPath::Member(set, Item::Key(key)), actual)
            if set == TAGS && !expectation.declared_as.is_separate() =>
        {
            arguments::tag(target, argument, key, actual)
        }
        (PropertyPath::Member(set, _), PropertyValue::Present { value, .. }) if set == TAGS => {
            arguments::value(target, "value", value)
        }
        (PropertyPath::Value(_), PropertyValue::Present { value, .. })
            if expectation.declared_as != DeclaredAs::Mirror =>
        {
            arguments::value(target, argument, value)
        }
        (PropertyPath::Member(set, item), PropertyValue::Present { value, id })
            if expectation.expected == PropertyValue::Absent =>
        {
            let stray = members::Stray {
                subject: &details.property.subject,
                set,
                item,
                value,
                id: id.as_deref(),
            };
            return match details.style? {
                Style::Inline => Some(vec![stray.inline(target, argument)?]),
                Style::Separate { kind, exclusive } => {
                    let lister = exclusive.as_ref().and_then(|(address, argument)| {
                        Some((Target::new(address, locate)?, argument.as_str()))
                    });
                    stray.separate(target, kind.as_deref(), lister)
                }
            };
        }
        (PropertyPath::Member(_, Item::Rule(old)), PropertyValue::Became(new)) => {
            members::edited(target, old, new)
        }
        _ => None,
    };
    Some(vec![step?])
}

/// A resource to edit, or to write beside.
#[derive(Default)]
struct Target {
    address: Address,
    code: Option<Located>,
}

impl Target {
    fn new(address: &str, locate: Locate) -> Option<Self> {
        let address = address.parse().ok()?;
        Some(Self { code: locate(&address), address })
    }

    fn is_in_a_module(&self) -> bool {
        self.address.names().is_some_and(|(modules, ..)| !modules.is_empty())
    }

    fn written(&self, path: &str) -> Option<&crate::terraform::source::Written> {
        self.code.as_ref()?.arguments.get(path)
    }

    /// The line of an argument, or else of the nearest block around it.
    fn line(&self, path: &str) -> Option<usize> {
        match (self.written(path), path.rsplit_once('.')) {
            (Some(written), _) => Some(written.line),
            (None, Some((outer, _))) => self.line(outer),
            (None, None) => Some(self.code.as_ref()?.line),
        }
    }

    fn file(&self) -> Option<String> {
        let file = &self.code.as_ref()?.file;
        Some(file.strip_prefix(".").unwrap_or(file).display().to_string())
    }

    fn place(&self, path: &str) -> String {
        let place = self.file().zip(self.line(path));
        place.map(|(file, line)| format!(" ({file}:{line})")).unwrap_or_default()
    }

    fn step(&self, action: Action, path: &str, mut instruction: String, hcl: String) -> Step {
        if matches!(action, Action::Insert | Action::Replace)
            && (self.is_in_a_module() || self.address.is_repeated())
        {
            instruction += " Other instances may share that code.";
        }
        let argument = Some(path.to_owned()).filter(|it| !it.is_empty());
        let (address, file, line) = (self.address.to_string(), self.file(), self.line(path));
        Step { action, instruction, address, argument, file, line, hcl }
    }
}

impl fmt::Display for Adoption {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let step = |it: &Step| {
            let lines =
                [format!("# {}", it.instruction)].into_iter().chain(it.hcl.lines().map(Into::into));
            lines.map(|line| escape_controls(&line)).collect::<Vec<_>>().join("\n")
        };
        f.write_str(&self.steps.iter().map(step).collect::<Vec<_>>().join("\n\n"))
    }
}
