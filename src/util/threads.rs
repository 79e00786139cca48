//! Small helpers for work on several threads.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;

/// How many threads can run at once, or 1 if that is not known.
pub fn cores() -> usize {
    thread::available_parallelism().map_or(1, Into::into)
}

/// Starts `work` on another thread at once, so that the caller can go on reading its input. Without
/// a Tokio runtime, the work is done before this returns.
pub fn in_background<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> impl Future<Output = T> {
    let started = match tokio::runtime::Handle::try_current() {
        Ok(runtime) => Ok(runtime.spawn_blocking(work)),
        Err(_) => Err(work()),
    };
    async {
        match started {
            Ok(task) => {
                task.await.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))
            }
            Err(done) => done,
        }
    }
}

/// Locks a mutex and ignores poisoning. That is safe because driftwire holds no lock across a step
/// that can panic.
pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
