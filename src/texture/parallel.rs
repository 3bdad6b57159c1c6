//! Runs a function over a list on a few threads.

use std::sync::atomic::{AtomicUsize, Ordering};

const MAX_WORKER_COUNT: usize = 4;

pub(super) fn get_worker_count() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from).min(MAX_WORKER_COUNT)
}

/// Applies `function` to `items` on several threads, and returns the results in the order of `items`.
pub fn map_parallel<T: Sync, U: Send>(items: &[T], function: impl Fn(&T) -> U + Sync) -> Vec<U> {
    // Items differ greatly in cost, so each worker takes the next one when it is free.
    let next_index = AtomicUsize::new(0);
    let run_worker = || {
        let indices = std::iter::repeat_with(|| next_index.fetch_add(1, Ordering::Relaxed));
        indices.map_while(|index| Some((index, function(items.get(index)?)))).collect::<Vec<_>>()
    };
    let mut results: Vec<_> = std::thread::scope(|scope| {
        let workers: Vec<_> = (0..get_worker_count().min(items.len())).map(|_| scope.spawn(run_worker)).collect();
        workers.into_iter().flat_map(|worker| worker.join().expect("a worker thread panicked")).collect()
    });
    results.sort_unstable_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}
