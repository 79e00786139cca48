//! Runs Rego on regorus, so that it answers as OPA does or fails.

mod builtins;
mod library;
mod metadata;
mod module;
mod regex;
mod repairs;
mod sprintf;
mod syntax;

use std::num::NonZeroU32;
use std::time::Duration;

use regorus::utils::limits::ExecutionTimerConfig;
use regorus::{Engine, LimitError, Value};

pub use self::library::Library;
use self::module::Module;
use super::Fault;

/// The module that a query is put in, and a rule of it that needs no work.
const QUERY: &str = "package driftwire_query\nready := true\nanswer := ";
const ANSWER: &str = "data.driftwire_query.answer";
const READY: &str = "data.driftwire_query.ready";

/// One query with the modules and data that it needs, analysed once for any number of inputs.
#[derive(Debug)]
pub struct Program {
    strict: Engine,
    /// As OPA by default, it takes a built-in that fails for undefined.
    lenient: Engine,
    /// The static paths that it reads under `input`.
    pub reads: Vec<Vec<String>>,
}

impl Program {
    fn new<'a>(
        modules: impl Iterator<Item = &'a Module>,
        data: impl Iterator<Item = (&'a str, Value)>,
        limit: Duration,
        reads: Vec<Vec<String>>,
    ) -> Result<Self, Fault> {
        let mut strict = module::engine();
        for module in modules {
            module.add_to(&mut strict)?;
        }
        for (file, value) in data {
            let clash = |_| Fault::at(file, "another file gives other data under the same key");
            strict.add_data(value).map_err(clash)?;
        }
        // What a policy prints may be a secret.
        strict.set_gather_prints(true);
        strict.eval_rule(READY.into()).map_err(fault)?;
        let check_interval = NonZeroU32::MIN.saturating_add(255);
        strict.set_execution_timer_config(ExecutionTimerConfig { limit, check_interval });

        let mut lenient = strict.clone();
        lenient.set_strict_builtin_errors(false);
        builtins::install(&mut strict, true)?;
        builtins::install(&mut lenient, false)?;
        Ok(Self { strict, lenient, reads })
    }

    /// The answer, if no built-in fails on the way.
    pub fn strictly(&self, input: &Value) -> Result<Value, Fault> {
        answer(&self.strict, input)
    }

    /// OPA's answer, with the failure of a built-in that it passes over in silence.
    pub fn leniently(&self, input: &Value) -> Result<(Value, Option<Fault>), Fault> {
        match self.strictly(input) {
            Ok(value) => Ok((value, None)),
            Err(fault) if fault.is_timeout => Err(fault),
            Err(slip) => Ok((answer(&self.lenient, input)?, Some(slip))),
        }
    }
}

fn answer(engine: &Engine, input: &Value) -> Result<Value, Fault> {
    let mut engine = engine.clone();
    engine.set_input(input.clone());
    engine.eval_rule(ANSWER.into()).map_err(|error| match error.downcast_ref() {
        Some(LimitError::TimeLimitExceeded { limit, .. }) => Fault {
            is_timeout: true,
            ..Fault::new(format!("it ran past the time limit of {limit:?}"))
        },
        _ => fault(error),
    })
}

/// Regorus draws the line of code between `--> FILE:LINE:COLUMN` and `error: CAUSE`.
fn fault(error: impl ToString) -> Fault {
    let text = error.to_string();
    let place = text.split_once("--> ").and_then(|(_, rest)| rest.lines().next()?.rsplit_once(':'));
    let cause = text.rsplit_once("\nerror: ").map_or(text.as_str(), |(_, cause)| cause);
    let cause = cause.split("\n--> ").next().unwrap_or(cause).trim();
    // After an unsafe variable it lists the values of all the others.
    let cause = cause.split(" (path [").next().unwrap_or(cause);
    Fault { place: place.map(|(place, _)| place.into()), ..Fault::new(cause) }
}

/// The elements of an array or a set.
pub fn elements(value: &Value) -> Option<Vec<&Value>> {
    match value {
        Value::Array(all) => Some(all.iter().collect()),
        Value::Set(all) => Some(all.iter().collect()),
        _ => None,
    }
}

pub fn text(value: &Value) -> Option<&str> {
    if let Value::String(text) = value { Some(text) } else { None }
}

/// How a query refers to a package.
pub fn reference(package: &[String]) -> String {
    let step = |name: &String| match name.chars().all(|it| it.is_ascii_alphabetic() || it == '_') {
        true => format!(".{name}"),
        false => format!("[{}]", serde_json::json!(name)),
    };
    format!("data{}", package.iter().map(step).collect::<String>())
}
