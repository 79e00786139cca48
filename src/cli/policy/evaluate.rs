//! Reads the states, a batch at a time, and runs the policies over them on every core.

use std::collections::{BTreeMap, BTreeSet};

use futures_util::{StreamExt, stream};
use rayon::prelude::*;

use crate::aws::StateKeys;
use crate::catalog::DeclaredState;
use crate::cli::console::Console;
use crate::policy::{Drift, PolicySet, Run, Target};
use crate::ports::{Error, Result, StateBackend};
use crate::render::rulings::Row;
use crate::states::{Listing, MAX_STATE_BYTES, Reader, keep_the_newest};
use crate::util::text::counted;

const CONCURRENT_READS: usize = 8;
/// States are held until they come to this much.
const BATCH_BYTES: usize = 32 << 20;

pub struct Evaluator<'a> {
    pub set: &'a PolicySet,
    pub drift: Drift<'a>,
    pub run: Run,
    pub is_strict: bool,
}

/// A row, and the findings that its policies could not be shown.
type Evaluated = (Row, Vec<String>);

impl Evaluator<'_> {
    pub fn plan(&self, location: &str, json: &[u8], console: &Console) -> Result<Row> {
        let target = Target::of_plan(location, json, &self.drift, &self.run);
        let target = target.map_err(|fault| Error::at(location, fault))?;
        Ok(warned(self.evaluate(location, target), console))
    }

    /// Reports each state that cannot be read, and fails if none can.
    pub async fn states(
        &self,
        backends: &[Box<dyn StateBackend>],
        console: &mut Console,
    ) -> Result<Vec<Row>> {
        let keys = Box::new(StateKeys(None));
        let reader = Reader { keys, max_bytes: MAX_STATE_BYTES };
        let (mut batch, mut held, mut done) = (Vec::new(), 0, Vec::new());
        let mut seen = BTreeSet::new();
        for backend in backends {
            let Ok(listed) = backend.list().await.map_err(|it| console.error(it)) else { continue };
            let listing = Listing::new(backend.as_ref(), listed);
            let reads = listing.candidates().map(async |it| (it.listed, reader.content(&it).await));
            let (mut reads, mut is_empty) = (stream::iter(reads).buffered(CONCURRENT_READS), true);
            while let Some((listed, content)) = reads.next().await {
                let Some(content) = content.transpose() else { continue };
                is_empty = false;
                match content {
                    _ if !seen.insert(listed.location.clone()) => {}
                    Ok(json) => {
                        held += json.len();
                        batch.push((listed.location.clone(), json));
                    }
                    Err(error) => console.error(error),
                }
                if held >= BATCH_BYTES {
                    done.extend(self.batch(&std::mem::take(&mut batch), console));
                    held = 0;
                }
            }
            if is_empty {
                console.error(Error::at(backend.location(), "no Terraform state found there"));
            }
        }
        done.extend(self.batch(&batch, console));
        if done.is_empty() {
            return Err(Error::new("no Terraform state could be read, so nothing was evaluated"));
        }
        Ok(newest(done, console))
    }

    fn batch(
        &self,
        states: &[(String, Vec<u8>)],
        console: &mut Console,
    ) -> Vec<(DeclaredState, Evaluated)> {
        let results = states.par_iter().with_max_len(1).map(|(location, json)| {
            let target = Target::of_state(location, json, &self.drift, &self.run);
            let (target, known) = target.map_err(|fault| Error::at(location, fault))?;
            Ok((known, self.evaluate(location, target)))
        });
        results
            .collect::<Vec<_>>()
            .into_iter()
            .filter_map(|it: Result<_>| it.map_err(|it| console.error(it)).ok())
            .collect()
    }

    fn evaluate(&self, location: &str, target: Target) -> Evaluated {
        let rulings = self
            .set
            .policies
            .par_iter()
            .map(|policy| target.rule(self.set, policy, self.is_strict))
            .collect();
        (Row { target: location.into(), workspace: target.workspace, rulings }, target.unshown)
    }
}

/// Copies of one lineage count once.
fn newest(done: Vec<(DeclaredState, Evaluated)>, console: &Console) -> Vec<Row> {
    let (mut states, mut rows) = (Vec::new(), BTreeMap::new());
    for (state, evaluated) in done {
        rows.insert(state.location.clone(), evaluated);
        states.push(state);
    }
    let warnings = keep_the_newest(&mut states, DeclaredState::lineage_and_serial);
    warnings.iter().for_each(|warning| console.warn(warning));
    states.iter().filter_map(|it| rows.remove(&it.location)).map(|it| warned(it, console)).collect()
}

fn warned((row, unshown): Evaluated, console: &Console) -> Row {
    if !unshown.is_empty() {
        console.warn(format!(
            "{}: the policies do not see {} whose value the ledger hides or only sums up: {}",
            row.target,
            counted(unshown.len(), "finding"),
            unshown.join(", ")
        ));
    }
    row
}
