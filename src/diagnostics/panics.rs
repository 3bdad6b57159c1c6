//! What the panic hook logs, and its record of the threads that no owner joins or polls.

use std::panic::PanicHookInfo;
use std::sync::atomic::{AtomicBool, Ordering};

/// The threads that libraries' callbacks or tasks run on, or whose owners would not notice their end.
const WATCHED_THREADS: [&str; 4] = ["network", "audio-device", "glyphs", "input recorder"];

/// By index in [`WATCHED_THREADS`].
static HAS_PANICKED: [AtomicBool; WATCHED_THREADS.len()] = [const { AtomicBool::new(false) }; WATCHED_THREADS.len()];

pub(super) fn record_panicked_thread() {
    if let Some(index) = WATCHED_THREADS.iter().position(|name| std::thread::current().name() == Some(name)) {
        HAS_PANICKED[index].store(true, Ordering::Relaxed);
    }
}

/// Returns the name of a watched thread that has panicked since it was last returned.
pub fn take_panicked_thread() -> Option<&'static str> {
    HAS_PANICKED.iter().position(|flag| flag.swap(false, Ordering::Relaxed)).map(|index| WATCHED_THREADS[index])
}

/// Returns the panic's location, and its message if that is a literal. A formatted message may quote a card.
pub(super) fn describe_panic(panic: &PanicHookInfo) -> String {
    let location = panic.location().map(ToString::to_string).unwrap_or_default();
    let message = panic.payload().downcast_ref::<&str>().copied();
    format!("panicked at {location}: {}", message.unwrap_or("the message is on standard error only"))
}
