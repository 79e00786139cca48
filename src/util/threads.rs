//! Small helpers for work on several threads.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;

pub fn cores() -> usize {
    thread::available_parallelism().map_or(1, Into::into)
}

/// Starts work on another thread, so that the caller can read what comes next. Without a runtime it
/// is done at once.
pub fn in_background<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> impl Future<Output = T> {
    let started = match tokio::runtime::Handle::try_current() {
        Ok(runtime) => Ok(runtime.spawn_blocking(work)),
        Err(_) => Err(work()),
    };
    async {
        match started {
            Ok(task) => task.await.unwrap_or_else(|it| std::panic::resume_unwind(it.into_panic())),
            Err(done) => done,
        }
    }
}

/// No lock here is held across a step that can panic.
pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
