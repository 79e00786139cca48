//! Writes the HCL that adopts a change, ready to paste. It follows the style of the existing code:
//! a new rule is an inline block if the group's other rules are, and otherwise a separate resource.

mod arguments;
mod members;

use std::fmt;

use crate::ledger::FindingDetails;
use crate::model::{DeclaredAs, Item, Kind, PropertyPath, PropertyValue, Style, TAGS};
use crate::terraform::address::Address;
use crate::terraform::source::{ResourceBlock, Written};
use crate::util::text::escape_controls;

/// Finds a resource's block in the Terraform code, if the code is available.
pub type Locate<'a> = &'a dyn Fn(&Address) -> Option<ResourceBlock>;

/// The edits that adopt a change. It prints as valid HCL, with each instruction as a comment above
/// its code.
#[derive(serde::Serialize)]
pub struct Adoption {
    pub steps: Vec<Step>,
}

/// One edit to the code.
#[derive(serde::Serialize)]
pub struct Step {
    pub action: Action,
    pub instruction: String,
    /// The resource to edit, or to add the code beside.
    pub address: String,
    /// The dotted path of the argument to edit, if the step is about one.
    pub argument: Option<String>,
    pub file: Option<String>,
    pub line: Option<usize>,
    /// The code to paste. It is empty if there is only an instruction.
    pub hcl: String,
}

/// What to do with a step's code.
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

/// Works out the edits that adopt a finding. If no HCL can be written for it, the only step repeats
/// the finding's `adopt` sentence. Returns `None` for a resolved finding, or if the new value is
/// not known.
pub fn adoption_code(details: &FindingDetails, locate: Locate) -> Option<Adoption> {
    let sentence = details.finding.adopt.as_ref()?;
    if let Some(hcl) = &details.finding.import {
        let instruction = "Add this to a root module whose state is watched.".into();
        return Some(Adoption {
            steps: vec![Target::default().step(Action::Append, "", instruction, hcl.clone())],
        });
    }
    let target =
        details.expectation.and_then(|expectation| Target::new(&expectation.owner.address, locate));
    let steps = target.as_ref().and_then(|target| steps(details, target, locate));
    let instruction_only = || {
        let argument = details.finding.attribute.as_deref().unwrap_or_default();
        let target = target.unwrap_or_default();
        let instruction = format!("To adopt it, {sentence}{}.", target.place(argument));
        vec![target.step(Action::Edit, argument, instruction, String::new())]
    };
    Some(Adoption { steps: steps.unwrap_or_else(instruction_only) })
}

fn steps(details: &FindingDetails, target: &Target, locate: Locate) -> Option<Vec<Step>> {
    let expectation = details.expectation?;
    let argument = expectation.argument.as_deref()?;
    let step = match (&details.property.path, details.actual?) {
        _ if details.finding.kind == Kind::Deleted => None,
        (PropertyPath::Member(set, Item::Key(key)), actual)
            if set == TAGS && !expectation.declared_as.has_own_resource() =>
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
        // A step of a longer path may be a block or a map's key, which the finding does not say.
        (PropertyPath::Argument(read), PropertyValue::Present { value, .. })
            if read.member.is_none() && !argument.contains('.') =>
        {
            arguments::value_of_unknown_type(target, argument, value)
        }
        (PropertyPath::Member(set, item), PropertyValue::Present { value, id })
            if expectation.expected == PropertyValue::Absent =>
        {
            let member = members::UndeclaredMember {
                subject: &details.property.subject,
                set,
                item,
                value,
                id: id.as_deref(),
            };
            return match details.style? {
                Style::Inline => Some(vec![member.inline(target, argument)?]),
                Style::Separate { kind, exclusive } => {
                    let exclusive = exclusive.as_ref().and_then(|(address, argument)| {
                        Some((Target::new(address, locate)?, argument.as_str()))
                    });
                    member.separate(target, kind.as_deref(), exclusive)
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

/// The Terraform resource to edit, or to add a new resource beside.
#[derive(Default)]
struct Target {
    address: Address,
    /// Its block in the code, if that was found.
    code: Option<ResourceBlock>,
}

impl Target {
    fn new(address: &str, locate: Locate) -> Option<Self> {
        let address = address.parse().ok()?;
        Some(Self { code: locate(&address), address })
    }

    fn is_in_a_module(&self) -> bool {
        self.address.names().is_some_and(|(modules, ..)| !modules.is_empty())
    }

    /// How the code writes the argument or block at this dotted path, if it has one.
    fn written(&self, path: &str) -> Option<&Written> {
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

    /// A suffix for an instruction, such as ` (main.tf:24)`. It is empty without the code.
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
        let argument = Some(path.to_owned()).filter(|path| !path.is_empty());
        Step {
            action,
            instruction,
            address: self.address.to_string(),
            argument,
            file: self.file(),
            line: self.line(path),
            hcl,
        }
    }
}

impl fmt::Display for Adoption {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let with_comment = |step: &Step| {
            let lines = [format!("# {}", step.instruction)]
                .into_iter()
                .chain(step.hcl.lines().map(Into::into));
            lines.map(|line| escape_controls(&line)).collect::<Vec<_>>().join("\n")
        };
        f.write_str(&self.steps.iter().map(with_comment).collect::<Vec<_>>().join("\n\n"))
    }
}
