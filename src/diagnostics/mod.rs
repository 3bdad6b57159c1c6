//! The `tracing` subscriber and the panic hook.
//!
//! [`install`] routes the events of Baize and of its libraries to the log, and prints Baize's own warnings on
//! standard error. The log goes nowhere until [`open_log`] names a file. Players send that file to others, so no
//! event may name a card, and [`redact`] removes whatever looks like an invite code or a key.

mod log_file;
mod panics;
mod redaction;

pub use log_file::{LogFile, MAX_LOG_BYTES};
pub use panics::take_panicked_thread;
pub use redaction::redact;

use crate::table::sanitize_line;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::mpsc::{SyncSender, sync_channel};
use std::sync::{LazyLock, Once};
use std::time::Duration;
use tracing::{Event, Level, Metadata, Subscriber};
use tracing_subscriber::filter::{Targets, filter_fn};
use tracing_subscriber::fmt::{FmtContext, FormatEvent, FormatFields, MakeWriter, format};
use tracing_subscriber::layer::{Layer, SubscriberExt};
use tracing_subscriber::registry::LookupSpan;
use tracing_subscriber::util::SubscriberInitExt;

/// Which events are logged unless `--log` says otherwise. tiny-skia warns of every empty path.
pub const DEFAULT_FILTER: &str = "warn,baize=info,tiny_skia=off";
/// The events that may wait for the log's thread. Further ones are dropped, so that no thread waits for the disk.
const QUEUE_CAPACITY: usize = 1024;
const FLUSH_TIMEOUT: Duration = Duration::from_secs(2);

enum LogCommand {
    Open(PathBuf),
    Write(Level, Vec<u8>),
    /// Answered once all earlier commands are done.
    Flush(SyncSender<()>),
}

static LOG_QUEUE: LazyLock<SyncSender<LogCommand>> = LazyLock::new(|| {
    let (sender, commands) = sync_channel(QUEUE_CAPACITY);
    std::thread::spawn(move || {
        let mut file = None;
        for command in commands {
            match command {
                LogCommand::Open(path) => file = Some(LogFile::new(path)),
                LogCommand::Write(level, bytes) => {
                    let line = redact(&String::from_utf8_lossy(&bytes));
                    crate::platform::write_system_log(level, &line);
                    if let Some(Err(error)) = file.as_mut().map(|file| file.append(&line)) {
                        eprintln!("warning: the log can't be written: {error}");
                        file = None;
                    }
                }
                LogCommand::Flush(done) => _ = done.send(()),
            }
        }
    });
    sender
});

/// Sends each formatted event to the log's thread.
#[derive(Clone, Copy)]
struct QueueWriter(Level);

impl Write for QueueWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        _ = LOG_QUEUE.try_send(LogCommand::Write(self.0, bytes.to_vec()));
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl MakeWriter<'_> for QueueWriter {
    type Writer = Self;

    fn make_writer(&self) -> Self {
        *self
    }

    fn make_writer_for(&self, metadata: &Metadata) -> Self {
        Self(*metadata.level())
    }
}

/// Formats an event as `warning: MESSAGE`.
struct WarningFormat;

impl<S: Subscriber + for<'a> LookupSpan<'a>, F: for<'a> FormatFields<'a> + 'static> FormatEvent<S, F>
    for WarningFormat
{
    fn format_event(&self, context: &FmtContext<S, F>, mut writer: format::Writer, event: &Event) -> std::fmt::Result {
        let mut message = String::new();
        context.format_fields(format::Writer::new(&mut message), event)?;
        writeln!(writer, "warning: {}", sanitize_line(&message))
    }
}

/// Installs the subscriber and the panic hook. Later calls, as when Android recreates the activity, do nothing.
/// `log_filter` selects the events for the log, if there is to be one.
pub fn install(log_filter: Option<Targets>) {
    static INSTALLED: Once = Once::new();
    INSTALLED.call_once(|| {
        let is_own_warning =
            |metadata: &Metadata| *metadata.level() == Level::WARN && metadata.target().starts_with("baize");
        let warnings =
            tracing_subscriber::fmt::layer().with_ansi(false).event_format(WarningFormat).with_writer(io::stderr);
        let warnings = warnings.with_filter(filter_fn(is_own_warning).with_max_level_hint(Level::WARN));
        let log = tracing_subscriber::fmt::layer()
            .with_ansi(false)
            .with_thread_names(true)
            .with_writer(QueueWriter(Level::INFO));
        let log = log.with_filter(log_filter.unwrap_or_default());
        if let Err(error) = tracing_subscriber::registry().with(warnings).with(log).try_init() {
            eprintln!("warning: nothing will be logged: {error}");
        }
        let print_panic = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            panics::record_panicked_thread();
            tracing::error!("{}\n{}", panics::describe_panic(panic), std::backtrace::Backtrace::force_capture());
            flush_log();
            print_panic(panic);
        }));
    });
}

/// Appends the log to the file at `path` from now on, starting with the version and the platform.
pub fn open_log(path: PathBuf) {
    _ = LOG_QUEUE.send(LogCommand::Open(path));
    let (version, os, architecture) = (env!("CARGO_PKG_VERSION"), std::env::consts::OS, std::env::consts::ARCH);
    tracing::info!("Baize {version} on {os} {architecture}, process {}", std::process::id());
}

/// Waits until every earlier event is in the log, or for [`FLUSH_TIMEOUT`].
pub fn flush_log() {
    let (done, flushed) = sync_channel(1);
    if LOG_QUEUE.try_send(LogCommand::Flush(done)).is_ok() {
        _ = flushed.recv_timeout(FLUSH_TIMEOUT);
    }
}
