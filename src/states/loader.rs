//! Loads one state for the CLI. Unlike the function, the CLI may be able to read the state's code,
//! and it often needs only a few of the state's resources.

use std::sync::Arc;

use super::parse::{self, LARGE_STATE_BYTES};
use super::reader::{facts_beside, origin};
use super::{Candidate, ReadResult, Reader};
use crate::catalog::{ParsedState, StateChunk};
use crate::ports::{Error, ListedFile, Result, Source, Sources};
use crate::terraform::facts::SourceFacts;
use crate::terraform::state::State;
use crate::util::threads::in_background;

/// A [`Reader`], and the code to use in place of the source facts beside each state.
pub struct Loader {
    pub reader: Reader,
    /// The code from `--source`. It is used for each state that it fits.
    pub source: Option<Arc<dyn Source>>,
    /// The code that the configuration names for the other states.
    pub sources: Arc<dyn Sources>,
}

/// A parsed state, and where its source facts came from.
pub struct Loaded {
    pub parsed: Arc<ParsedState>,
    /// Its source facts were read from code, and not from a file beside it.
    pub from_code: bool,
    /// Set if the code seems to be that of another state.
    pub warning: Option<String>,
}

impl Loader {
    /// If this is the only state (`is_only`), `--source` is used whether or not it fits.
    pub async fn load(&self, candidate: &Candidate<'_>, is_only: bool) -> ReadResult<Loaded> {
        let location = &candidate.listed.location;
        let chunks = match self.stream_from_disk(candidate).await {
            Some(chunks) => chunks,
            None => match self.reader.download(candidate).await {
                Ok(json) => match parse::from_bytes(json).await {
                    Ok(chunks) => chunks,
                    Err(cause) => return ReadResult::Invalid(Error::at(location, cause)),
                },
                Err(result) => return result,
            },
        };
        let (source, mut warning) = self.code_for(location, &chunks, is_only);
        let mut code = None;
        if let Some(source) = source {
            code = self.evaluate(source, candidate).await.transpose();
            let is_another_run = || {
                format!(
                    "{location}: it belongs to another run than the plan or workspace that was given"
                )
            };
            warning = warning.or_else(|| code.is_none().then(is_another_run));
        }
        let from_code = code.is_some();
        let facts = if from_code { code } else { facts_beside(candidate).await };
        let (origin, facts_error) = origin(candidate, facts);
        let parsed = ParsedState::new(chunks, origin).into();
        ReadResult::Read { state: Loaded { parsed, from_code, warning }, facts_error }
    }

    /// Evaluates the code for one state. That reads the state again, because the code may refer to
    /// data sources and to other providers' resources, which are not kept otherwise.
    async fn evaluate(
        &self,
        source: Result<Arc<dyn Source>>,
        candidate: &Candidate<'_>,
    ) -> Result<Option<Arc<SourceFacts>>> {
        let source = source?;
        if !source.reads_state() {
            return Ok(Some(source.facts()));
        }
        let json = self.reader.content(candidate).await?.unwrap_or_default();
        let location = candidate.listed.location.clone();
        let evaluate = move || {
            let state = State::parse_all(&json).map_err(|cause| Error::at(&location, cause))?;
            Ok(source.facts_with(&location, &state))
        };
        in_background(evaluate).await
    }

    /// The fast path for an unencrypted state on disk, which never has all of a large one in
    /// memory. Returns `None` for anything else, including a broken state, and the usual path takes
    /// over.
    async fn stream_from_disk(&self, candidate: &Candidate<'_>) -> Option<Vec<StateChunk>> {
        let ListedFile { location, size, .. } = candidate.listed;
        if !candidate.must_be_a_state() || !(1..=self.reader.max_bytes).contains(size) {
            return None;
        }
        let file = candidate.backend.open(location)?;
        if *size < LARGE_STATE_BYTES {
            parse::small_file(file, *size).await
        } else {
            parse::in_chunks(file).await
        }
    }

    /// The code for a state, and a warning if it does not fit. Addresses repeat across states, so
    /// code that was not named for this state is used only if it has most of the state's resources.
    fn code_for(
        &self,
        location: &str,
        chunks: &[StateChunk],
        is_only: bool,
    ) -> (Option<Result<Arc<dyn Source>>>, Option<String>) {
        let addresses = || chunks.iter().flat_map(StateChunk::addresses);
        let lineage = chunks.iter().find_map(StateChunk::lineage);
        let is_for_another = |source: &Arc<dyn Source>| {
            !source.reads_state() && !source.facts().may_be_for(lineage, is_only)
        };
        let given =
            self.source.clone().filter(|source| is_only || source.facts().fits(addresses()));
        if given.as_ref().is_some_and(is_for_another) {
            let warning = format!(
                "{location}: --source has the facts of one run, which may not be this state's, so it is not used for it"
            );
            return (self.sources.source_for(location), Some(warning));
        }
        let code = given.map(Ok).or_else(|| self.sources.source_for(location));
        let mismatch = format!("{location}: most of its resources are not in the source");
        let warning = match &code {
            _ if addresses().next().is_none() => None,
            Some(Ok(source)) if !source.facts().fits(addresses()) => Some(mismatch),
            None if self.source.is_some() => {
                Some(format!("{mismatch}, so it is not used for this state"))
            }
            _ => None,
        };
        (code, warning)
    }
}
