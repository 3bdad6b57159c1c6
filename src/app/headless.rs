//! `--headless`: the main loop of a dedicated host, or of a guest with no display. It prints the table's log on standard
//! output, and with `--console` passes the lines of standard input to `console`.

use super::backend::{Backend, BackendConfig};
use super::console::execute_command;
use super::messages::BackendEvent;
use super::output::print_error_line;
use super::trace::TraceWriter;
use crate::client::Client;
use crate::input::Input;
use crate::storage::Storage;
use crate::ui::{ConnectionState, HOST_TRUST_NOTICE};
use anyhow::{Result, bail};
use std::io::BufRead;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::{Duration, Instant};

const FRAME_INTERVAL: Duration = Duration::from_millis(10);

/// Runs until `should_stop` returns true or the session ends. A session that fails is an error.
pub(crate) fn run_headless(
    config: BackendConfig,
    storage: Storage,
    trace: Option<TraceWriter>,
    has_console: bool,
    should_stop: impl Fn() -> bool,
) -> Result<()> {
    let workers = config.workers.clone();
    let mut backend = Backend::start(config, storage);
    let (line_sender, lines) = channel();
    if has_console {
        workers.spawn("console", move || forward_input_lines(&line_sender));
    }
    let result = run_frames(&mut backend, &lines, trace, should_stop);
    backend.stop().and(result)
}

fn run_frames(
    backend: &mut Backend,
    lines: &Receiver<Vec<u8>>,
    mut trace: Option<TraceWriter>,
    should_stop: impl Fn() -> bool,
) -> Result<()> {
    let mut client = Client::default();
    let mut connection_state = ConnectionState::Offline;
    let start = Instant::now();
    while !should_stop() {
        let frame_start = Instant::now();
        let input = Input { time: start.elapsed().as_secs_f64(), ..Input::default() };
        client.run_headless_frame(input.time, backend.channel.receive());
        for line in client.replica.log.drain(..) {
            print_line!("log: {line}");
        }
        for error in &client.frame_events.rule_errors {
            print_line!("refused: {error}");
        }
        for event in backend.events.try_iter() {
            match event {
                BackendEvent::HostTransferred(message) => {
                    print_line!("{message}");
                    return Ok(());
                }
                BackendEvent::SessionFailed(message) => bail!(message),
                BackendEvent::Notification(text) => print_line!("{text}"),
                // These may quote a card, so they are not logged.
                BackendEvent::PackError(message) | BackendEvent::SaveErrorChanged(Some(message)) => {
                    print_error_line(format_args!("warning: {message}"))
                }
                BackendEvent::CheckpointsListed(descriptions) => {
                    print_line!("checkpoints: {}", descriptions.len());
                    for (number, description) in (1..).zip(descriptions) {
                        print_line!("checkpoint {number}: {description}");
                    }
                }
                BackendEvent::DiscoverabilityChanged(false) => {
                    tracing::warn!("the look-up service does not answer, so the code works only on this network")
                }
                BackendEvent::HostMigrationOffered => print_line!("The host offers you the table: `accept` takes it."),
                BackendEvent::ConnectionStateChanged(state) => {
                    print_connection_change(&connection_state, &state);
                    connection_state = state;
                }
                _ => {}
            }
        }
        // Input stays queued until there is a table. One command runs in each frame.
        let has_table = client.replica.scene().is_some() && !matches!(connection_state, ConnectionState::Connecting(_));
        if has_table
            && let Ok(line) = lines.try_recv()
            && let Err(error) = execute_command(
                &String::from_utf8_lossy(&line),
                &mut client.replica,
                backend,
                connection_state.is_local_host(),
            )
        {
            print_line!("refused: {error}");
        }
        for request in client.replica.take_requests() {
            backend.channel.send(request);
        }
        if let Some(trace) = &mut trace {
            trace.record_frame(&client, &input, Default::default(), frame_start.elapsed());
        }
        std::thread::sleep(FRAME_INTERVAL);
    }
    Ok(())
}

/// Sends each line of standard input as bytes, since it need not be UTF-8.
fn forward_input_lines(sender: &Sender<Vec<u8>>) {
    for line in std::io::stdin().lock().split(b'\n') {
        let Ok(line) = line.inspect_err(|error| tracing::info!(%error, "could not read standard input")) else {
            return;
        };
        if sender.send(line).is_err() {
            return;
        }
    }
}

fn print_connection_change(previous: &ConnectionState, current: &ConnectionState) {
    match current {
        ConnectionState::Connecting(status) => print_line!("{status}"),
        ConnectionState::Joined(_) => print_line!("joined. {HOST_TRUST_NOTICE}"),
        ConnectionState::Hosting(lobby) => {
            let previous_lobby = if let ConnectionState::Hosting(lobby) = previous { Some(lobby) } else { None };
            for name in &lobby.awaiting_approval {
                if previous_lobby.is_none_or(|previous| !previous.awaiting_approval.contains(name)) {
                    print_line!("knocking: {name}");
                }
            }
            for player_report in &lobby.player_reports {
                if previous_lobby.is_none_or(|previous| !previous.player_reports.contains(player_report)) {
                    let (name, reporter) = player_report;
                    print_line!("reported: {name}, by {reporter}");
                }
            }
        }
        ConnectionState::Offline => {}
    }
}
