//! The real cpal streams, on ALSA devices that are plugged and unplugged.

use super::harness::{compile_library, enter_subprocess, read_log, start_log, wait_for, wait_until};
use crate::support::client_harness::ClientHarness;
use baize::audio::{AudioSystem, MicrophoneStatus, PreferredDevices};
use baize::protocol::VoicePacket;
use baize::table::Pose;
use baize::ui::{ConnectionState, MicrophoneState};
use std::fs;
use std::sync::mpsc::{Receiver, channel};

const ALSA_CONFIG: &str = r#"
pcm.default { type null hint { show on description "Desk" } }
pcm.headset { type null hint { show on description "Headset" } }
"#;

/// Returns true in a process that has the devices `default` and `headset`, both unplugged.
fn enter_with_removable_devices() -> bool {
    enter_subprocess(|command, directory| {
        fs::write(directory.join("alsa.conf"), ALSA_CONFIG).unwrap();
        command.env("ALSA_CONFIG_PATH", directory.join("alsa.conf"));
        command.env("LD_PRELOAD", compile_library("removable_alsa", directory));
    })
}

fn plug_device(name: &str) {
    fs::write(format!("{name}.plugged"), "").unwrap();
}

fn unplug_device(name: &str) {
    fs::remove_file(format!("{name}.plugged")).unwrap();
}

fn open_microphone(audio: &AudioSystem) -> Receiver<VoicePacket> {
    let (sender, packets) = channel();
    audio.set_microphone(Some(Box::new(move |speech| drop(sender.send(speech)))));
    packets
}

#[track_caller]
fn wait_for_output(audio: &mut AudioSystem, is_expected: impl Fn(&str) -> bool) {
    wait_until(|| {
        audio.update_listener(Pose::default(), 1.0, |_| None);
        is_expected(&audio.device_description)
    });
}

#[track_caller]
fn wait_for_microphone_failure(audio: &AudioSystem) {
    wait_until(|| matches!(audio.poll_microphone_status(), Some(MicrophoneStatus::Failed(_))));
}

/// Waits until the microphone runs, and returns the sequence number of a packet that it then sends.
#[track_caller]
fn wait_for_speech(audio: &AudioSystem, packets: &Receiver<VoicePacket>) -> u32 {
    packets.try_iter().for_each(drop);
    wait_until(|| audio.poll_microphone_status() == Some(MicrophoneStatus::Running));
    wait_for(|| packets.try_iter().last()).0
}

#[test]
fn both_streams_open_when_a_device_appears_and_reopen_after_it_fails() {
    if !enter_with_removable_devices() {
        return;
    }
    start_log();
    let mut audio = AudioSystem::start();
    let packets = open_microphone(&audio);
    let mut last_sequence_number = 0;
    for _ in 0..2 {
        wait_for_output(&mut audio, |description| description.starts_with("none ("));
        wait_for_microphone_failure(&audio);
        plug_device("default");
        wait_for_output(&mut audio, |description| description.contains(" Hz"));
        let sequence_number = wait_for_speech(&audio, &packets);
        assert!(sequence_number > last_sequence_number, "a listener drops packets whose numbers restart");
        last_sequence_number = sequence_number;
        unplug_device("default");
    }
    assert_eq!(read_log().matches("playing without sound").count(), 1);
    audio.set_microphone(None);
    wait_until(|| audio.poll_microphone_status() == Some(MicrophoneStatus::Closed));
}

#[test]
fn a_microphone_that_stops_without_an_error_is_reported_and_reopened() {
    if !enter_with_removable_devices() {
        return;
    }
    plug_device("default");
    let audio = AudioSystem::start();
    let packets = open_microphone(&audio);
    let sequence_number = wait_for_speech(&audio, &packets);
    fs::write("default.frozen", "").unwrap();
    wait_for_microphone_failure(&audio);
    fs::remove_file("default.frozen").unwrap();
    assert!(wait_for_speech(&audio, &packets) > sequence_number);
}

#[test]
fn the_preferred_devices_are_used_while_they_work_and_the_default_ones_otherwise() {
    if !enter_with_removable_devices() {
        return;
    }
    start_log();
    plug_device("default");
    plug_device("headset");
    let mut audio = AudioSystem::start();
    let _packets = open_microphone(&audio);
    let wait_for_device = |audio: &mut AudioSystem, name: &str| {
        let is_headset = name == "headset";
        wait_for_output(audio, |description| {
            description.contains(" Hz") && description.starts_with("Headset") == is_headset
        });
        wait_until(|| fs::read_link("last-capture").is_ok_and(|target| target == *name));
    };
    let prefer_id = |id: &str| PreferredDevices { output: Some(id.into()), input: Some(id.into()) };
    wait_for_device(&mut audio, "default");
    audio.set_preferred_devices(prefer_id("HEADSET"));
    wait_for_device(&mut audio, "headset");
    unplug_device("headset");
    wait_for_device(&mut audio, "default");
    plug_device("headset");
    wait_for_device(&mut audio, "headset");
    audio.set_preferred_devices(prefer_id("{0.0.0.00000000}.{unknown}"));
    wait_for_device(&mut audio, "default");
    assert_eq!(read_log().matches("{unknown} can't be opened: no device has that id").count(), 2);
}

#[test]
fn the_menu_says_that_the_microphone_is_on_only_while_it_runs() {
    let mut harness = ClientHarness::new("sandbox", 72.0, |_| {});
    harness.client.ui.app_state.network.connection = ConnectionState::Joined(None);
    harness.client.ui.show_self_test_report("This opens the main menu.".into());
    harness.advance_time(0.5);
    harness.press_button("Friends", false);
    harness.press_button("Microphone off", false);
    for (state, expected_label) in [
        (MicrophoneState::Closed, "Opening…"),
        (MicrophoneState::Running, "Microphone on"),
        (MicrophoneState::Failed, "No microphone"),
    ] {
        harness.client.ui.app_state.network.microphone_state = state;
        harness.run_frame();
        assert!(harness.client.ui.recorded_buttons().iter().any(|(label, _)| label == expected_label), "{state:?}");
    }
    harness.press_button("No microphone", false);
    assert!(!harness.client.ui.app_state.network.is_microphone_enabled);
}
