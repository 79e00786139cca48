//! A state or a plan, made ready for policies, and what one policy says of it.

use std::sync::OnceLock;

use regorus::Value;
use serde_json::{Value as Json, json};

use super::Fault;
use super::input::{self, Run, object};
use super::mask::Mask;
use super::overlay::Drift;
use super::rego::{elements, text};
use super::set::{Policy, PolicySet};
use crate::catalog::{self, DeclaredState, Origin};
use crate::model::Verdict;
use crate::terraform::state::State;
use crate::util::text::describe_json_error;

pub struct Target {
    pub workspace: String,
    /// The short ids of the findings about it that its input does not show.
    pub unshown: Vec<String>,
    plan: Value,
    run: Value,
    /// Made only when there is something to say.
    mask: OnceLock<Mask>,
}

#[derive(Default)]
pub struct Ruling {
    /// With none and no error, the policy passed.
    pub messages: Vec<String>,
    pub error: Option<String>,
    /// The failure of a built-in, which OPA takes for undefined.
    pub slip: Option<String>,
}

impl Target {
    /// Also returns what the state is known by.
    pub fn of_state(
        location: &str,
        json: &[u8],
        drift: &Drift,
        run: &Run,
    ) -> Result<(Self, DeclaredState), Fault> {
        let mut state = State::parse_all(json).map_err(Fault::new)?;
        let mut instances = input::instances(&state);
        let declared = declare(&mut state, location, drift);
        let unshown = drift.lay_over(&mut instances, &declared.declarations, |_| true);
        let plan = input::plan(&state, instances, run);
        Ok((
            Self::new(location, plan, unshown, run),
            DeclaredState { declarations: Vec::new(), ..declared },
        ))
    }

    pub fn of_plan(location: &str, json: &[u8], drift: &Drift, run: &Run) -> Result<Self, Fault> {
        if json.starts_with(b"PK") {
            return Err(Fault::new("this is a binary plan; `terraform show -json` gives its JSON"));
        }
        let mut plan: Json = serde_json::from_slice(json).map_err(|it| {
            Fault::new(format!("line {}: {}", it.line(), describe_json_error(&it)))
        })?;
        if !plan["planned_values"].is_object() && !plan["resource_changes"].is_array() {
            return Err(Fault::new("this is not a plan in JSON; a state goes after --state"));
        } else if plan["errored"] == true {
            return Err(Fault::new("the plan failed, so it does not show all that would change"));
        }
        let is_laid = !drift.is_empty() && plan["planned_values"]["root_module"].is_object();
        let unshown = if is_laid { leave_drift(&mut plan, location, drift)? } else { Vec::new() };
        Ok(Self::new(location, plan.into(), unshown, run))
    }

    fn new(location: &str, plan: Value, unshown: Vec<String>, run: &Run) -> Self {
        let (workspace, run) = (run.workspace(location), run.value(location));
        Self { workspace, unshown, plan, run, mask: OnceLock::new() }
    }

    /// Where `is_strict`, a built-in that fails is an error.
    pub fn rule(&self, set: &PolicySet, policy: &Policy, is_strict: bool) -> Ruling {
        let masked = |text: String| self.mask.get_or_init(|| Mask::of(&self.plan)).apply(&text);
        let worded = |fault: Fault| Fault { cause: masked(fault.cause), ..fault }.to_string();
        let program = match &policy.program {
            Ok(program) => program,
            Err(fault) => return Ruling { error: Some(fault.to_string()), ..Ruling::default() },
        };
        let input = match set.is_hcp {
            true => object([("plan", self.plan.clone()), ("run", self.run.clone())]),
            false => self.plan.clone(),
        };
        let answer = match is_strict {
            true => program.strictly(&input).map(|it| (it, None)),
            false => program.leniently(&input),
        };
        match answer.and_then(|(value, slip)| Ok((messages(&value, &policy.query)?, slip))) {
            Ok((messages, slip)) => Ruling {
                messages: messages.into_iter().map(masked).collect(),
                error: None,
                slip: slip.map(worded),
            },
            Err(fault) => Ruling { error: Some(worded(fault)), ..Ruling::default() },
        }
    }
}

fn messages(answer: &Value, query: &str) -> Result<Vec<String>, Fault> {
    let message = |it: &Value| {
        text(it).or(text(&it["msg"])).map_or_else(|| json!(it).to_string(), Into::into)
    };
    let wrong = match (elements(answer), answer) {
        (Some(all), _) => return Ok(all.into_iter().map(message).collect()),
        (_, Value::Undefined) => "is undefined; check the names of the package and the rule",
        (_, Value::Object(_)) => {
            "gives an object, not a list; in Rego v1 write `deny contains x if`"
        }
        _ => "gives a single value, not a list of messages",
    };
    Err(Fault::new(format!("the query `{query}` {wrong}")))
}

/// The cloud objects are needed only to find their drift.
fn declare(state: &mut State, location: &str, drift: &Drift) -> DeclaredState {
    state.resources.retain(|it| !drift.is_empty() && it.kind.starts_with("aws_"));
    catalog::declare(state, Origin { location: location.into(), written: None, facts: None })
}

/// Lays over the values after a plan the drift that no plan undoes. Of the rest, the plan knows best.
fn leave_drift(plan: &mut Json, location: &str, drift: &Drift) -> Result<Vec<String>, Fault> {
    let shown = json!({"format_version": "1.0", "values": plan["planned_values"]}).to_string();
    let mut state = State::parse_all(shown.as_bytes()).map_err(Fault::new)?;
    let planned = input::instances(&state);
    let (mut laid, declarations) =
        (planned.clone(), declare(&mut state, location, drift).declarations);
    let stays = |verdict| matches!(verdict, Verdict::Blind | Verdict::Ignored);
    let unshown = drift.lay_over(&mut laid, &declarations, stays);
    if let Some(changes) = plan["resource_changes"].as_array_mut().filter(|_| laid != planned) {
        for change in changes.iter_mut().filter(|it| it["change"]["after"].is_object()) {
            if let Some(instance) = change["address"].as_str().and_then(|it| laid.get(it)) {
                change["change"]["after"] = instance.values.clone();
            }
        }
        let mut added = laid.clone();
        added.retain(|address, _| !planned.contains_key(address));
        changes.extend(input::creations(added).0.iter().map(|it| json!(it)));
        plan["planned_values"]["root_module"] = json!(input::creations(laid).1);
    }
    Ok(unshown)
}
