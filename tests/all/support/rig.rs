//! The real program on Monado: scripted controllers in, its `--trace` out.

use super::BAIZE_EXECUTABLE;
use glam::{Quat, Vec3, vec3};
use serde_json::Value;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus};
use std::sync::Mutex;
use std::thread::sleep;
use std::time::{Duration, Instant};

/// Runs the calling test again, inside a rig of its own. True in that inner run.
pub(crate) fn enter_rig(screen: &str) -> bool {
    static RIG_LOCK: Mutex<()> = Mutex::new(());
    if std::env::var_os("RIG_SCREEN_FILE").is_some() {
        return true;
    }
    let _guard = RIG_LOCK.lock();
    let result = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/rig"))
        .arg(std::env::current_exe().unwrap())
        .args(["--exact", std::thread::current().name().unwrap(), "--include-ignored", "--nocapture"])
        .env("MESA_SHADER_CACHE_DIR", env!("CARGO_TARGET_TMPDIR"))
        .env("RIG_SCREEN", std::env::var("RIG_SCREEN").unwrap_or(screen.into()))
        .output()
        .unwrap();
    let output = String::from_utf8_lossy(&result.stdout) + String::from_utf8_lossy(&result.stderr);
    assert!(result.status.success() && output.contains("1 passed"), "{output}");
    false
}

/// The X screen as it is now.
pub(crate) fn capture_screen() -> image::RgbImage {
    let dump = std::fs::read(std::env::var("RIG_SCREEN_FILE").unwrap()).unwrap();
    let field = |index: usize| u32::from_be_bytes(dump[index * 4..][..4].try_into().unwrap());
    let start = field(0) + field(19) * 12;
    let stride = field(12);
    image::RgbImage::from_fn(field(4), field(5), |x, y| {
        let offset = (start + y * stride + x * 4) as usize;
        [dump[offset + 2], dump[offset + 1], dump[offset]].into()
    })
}

/// Saves the screen as `NAME.png` if `RIG_PICTURES` names a directory.
pub(crate) fn save_screenshot(name: &str) {
    if let Some(directory) = std::env::var_os("RIG_PICTURES") {
        sleep(Duration::from_secs(1));
        capture_screen().save(PathBuf::from(directory).join(name).with_extension("png")).unwrap();
    }
}

/// Returns whether `condition` came to hold within 40 seconds.
fn poll_condition(condition: impl Fn() -> bool) -> bool {
    let deadline = Instant::now() + Duration::from_secs(40);
    while !condition() {
        if Instant::now() > deadline {
            return false;
        }
        sleep(Duration::from_millis(20));
    }
    true
}

#[track_caller]
pub(crate) fn wait_until(condition: impl Fn() -> bool) {
    assert!(poll_condition(condition), "the condition never held");
}

/// Waits until the log of the rig's first device contains `text`, and returns the whole log.
#[track_caller]
pub(crate) fn wait_for_log(text: &str) -> String {
    let read_log =
        || std::fs::read_to_string(super::peers::get_device_directory("baize/baize.log")).unwrap_or_default();
    assert!(poll_condition(|| read_log().contains(text)), "no {text:?} in the log:\n{}", read_log());
    read_log()
}

/// Starts a Monado service in the directory `home`, which ends with the rig.
#[allow(clippy::zombie_processes)]
fn start_runtime(home: &str) {
    let environment = ["XDG_RUNTIME_DIR", "XDG_CONFIG_HOME"].map(|name| (name, home));
    let log = std::fs::File::create(format!("{home}/log")).unwrap();
    Command::new("monado-service").envs(environment).stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap();
    while !std::fs::exists(format!("{home}/monado_comp_ipc")).unwrap() {
        sleep(Duration::from_millis(50));
    }
}

/// Kills the rig's own Monado service.
pub(crate) fn kill_runtime() {
    send_signal("KILL", std::env::var("RIG_RUNTIME_PID").unwrap().parse().unwrap());
}

/// Connects to Monado's remote driver.
fn connect_driver(port: u16) -> TcpStream {
    let mut socket = TcpStream::connect(("127.0.0.1", port)).unwrap();
    socket.set_nodelay(true).unwrap();
    socket.read_exact(&mut [0; 2 * 376]).unwrap();
    socket
}

/// A running `baize`.
pub(crate) struct AppProcess {
    pub child: Child,
    pub output_directory: tempfile::TempDir,
    /// The index of the first trace line that no wait has consumed.
    trace_cursor: usize,
    /// The same for the lines of standard output and error.
    output_cursor: usize,
}

impl Drop for AppProcess {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}

impl AppProcess {
    pub(crate) fn start(arguments: &[&str]) -> Self {
        Self::start_with_environment(&[&["play"], arguments].concat(), &[])
    }

    /// `arguments` begin with the command.
    pub(crate) fn start_with_environment(arguments: &[&str], environment: &[(&str, &str)]) -> Self {
        let directory = tempfile::tempdir().unwrap();
        let output = std::fs::File::create(directory.path().join("output")).unwrap();
        let quality = std::env::var("RIG_QUALITY").unwrap_or("low".into());
        let child = Command::new(BAIZE_EXECUTABLE)
            .args(arguments)
            .args(["--seed", "1", "--trace"])
            .arg(directory.path().join("trace"))
            .args(if arguments.contains(&"--quality") { vec![] } else { vec!["--quality", &quality] })
            .env("XR_ENABLE_API_LAYERS", "XR_APILAYER_LUNARG_core_validation")
            .envs(environment.iter().copied())
            .stdin(std::process::Stdio::piped())
            .stdout(output.try_clone().unwrap())
            .stderr(output)
            .spawn()
            .unwrap();
        Self { child, output_directory: directory, trace_cursor: 0, output_cursor: 0 }
    }

    /// For a game that runs in the test's own process, and writes its trace to `output_directory`.
    pub(crate) fn for_in_process_trace() -> Self {
        let child = Command::new("sleep").arg("300").spawn().unwrap();
        let directory = tempfile::tempdir().unwrap();
        std::fs::write(directory.path().join("output"), "").unwrap();
        Self { child, output_directory: directory, trace_cursor: 0, output_cursor: 0 }
    }

    /// The rest of the next printed line that starts with `prefix`.
    #[track_caller]
    pub(crate) fn wait_for_line(&mut self, prefix: &str) -> String {
        for _ in 0..2000 {
            let output = self.read_output();
            let mut lines = output.lines().enumerate().skip(self.output_cursor);
            if let Some((index, rest)) = lines.find_map(|(index, line)| Some((index, line.strip_prefix(prefix)?))) {
                self.output_cursor = index + 1;
                return rest.into();
            }
            sleep(Duration::from_millis(20));
        }
        panic!("no {prefix:?} in\n{}", self.read_output())
    }

    pub(crate) fn count_udp_sockets(&self) -> usize {
        let tables = ["udp", "udp6"]
            .map(|name| std::fs::read_to_string(format!("/proc/net/{name}")).unwrap_or_default())
            .concat();
        let open = std::fs::read_dir(format!("/proc/{}/fd", self.child.id()))
            .unwrap()
            .filter_map(|entry| entry.ok()?.path().read_link().ok());
        let is_udp = |link: &PathBuf| {
            tables
                .lines()
                .filter_map(|row| row.split_whitespace().nth(9))
                .any(|inode| *link == format!("socket:[{inode}]"))
        };
        open.filter(is_udp).count()
    }

    pub(crate) fn read_output(&self) -> String {
        let output = std::fs::read_to_string(self.output_directory.path().join("output")).unwrap();
        output.lines().filter(|line| !line.starts_with(['\t'])).collect::<Vec<_>>().join("\n")
    }

    pub(crate) fn read_trace(&self) -> Vec<Value> {
        let text = std::fs::read_to_string(self.output_directory.path().join("trace")).unwrap_or_default();
        text.split_inclusive('\n')
            .filter(|line| line.ends_with('\n'))
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }

    /// Its events, and what it printed.
    fn format_diagnostics(&self) -> String {
        let events = self.read_trace().into_iter().filter(|line| line["name"] != "frame");
        events.map(|line| format!("{line}\n")).chain([self.read_output()]).collect()
    }

    /// The next line that has all of `expected`'s fields.
    #[track_caller]
    pub(crate) fn expect_event(&mut self, expected: Value) -> Value {
        let Some(event) = self.poll_event(&expected, Duration::from_secs(40)) else {
            panic!("no {expected} in\n{}", self.format_diagnostics());
        };
        event
    }

    /// As [`Self::expect_event`], but returns `None` after `timeout` or once the process has ended.
    fn poll_event(&mut self, expected: &Value, timeout: Duration) -> Option<Value> {
        let start = Instant::now();
        loop {
            let trace = self.read_trace();
            let matches = |line: &Value| expected.as_object().unwrap().iter().all(|(key, value)| line[key] == *value);
            if let Some(index) = trace[self.trace_cursor..].iter().position(matches) {
                self.trace_cursor += index + 1;
                return Some(trace[self.trace_cursor - 1].clone());
            }
            if start.elapsed() > timeout || self.child.try_wait().unwrap().is_some() {
                return None;
            }
            sleep(Duration::from_millis(15));
        }
    }

    #[track_caller]
    pub(crate) fn expect_focus(&mut self, focused: bool) {
        self.expect_event(serde_json::json!({ "name": "focus", "focused": focused }));
    }

    /// Waits until the latest `focus` line says that the program has focus, and so reads input. A frame's `draws` does
    /// not show that: it is the peak of the last second, which may be from a session that has ended.
    #[track_caller]
    pub(crate) fn wait_for_focus(&self) {
        let has_focus = || {
            let latest = self.read_trace().into_iter().rfind(|line| line["name"] == "focus");
            latest.is_some_and(|line| line["focused"] == true)
        };
        assert!(poll_condition(has_focus), "the program has no focus:\n{}", self.format_diagnostics());
    }

    /// How many lines of the trace so far have this `name`.
    pub(crate) fn count_events(&self, name: &str) -> usize {
        self.read_trace().iter().filter(|line| line["name"] == name).count()
    }

    /// A frame that was drawn after this call.
    pub(crate) fn wait_for_frame(&mut self) -> TraceFrame {
        self.trace_cursor = self.read_trace().len();
        TraceFrame(self.expect_event(serde_json::json!({ "name": "frame" })))
    }

    /// The first frame from now on for which `predicate` holds.
    #[track_caller]
    pub(crate) fn wait_until(&mut self, predicate: impl Fn(&TraceFrame) -> bool) -> TraceFrame {
        let mut frames = (0..20).map(|_| self.wait_for_frame());
        frames
            .find(predicate)
            .unwrap_or_else(|| panic!("it never happened: {}\n{}", self.wait_for_frame().0, self.format_diagnostics()))
    }

    /// Sends SIGTERM, and asserts that the process exits cleanly.
    pub(crate) fn stop(mut self) {
        send_signal("TERM", self.child.id());
        let status = self.wait_for_exit();
        assert!(status.success(), "{status}: {}", self.read_output());
    }

    pub(crate) fn wait_for_exit(&mut self) -> ExitStatus {
        let status = self.child.wait().unwrap();
        let output = self.read_output();
        assert!(
            !["VALID_ERROR", "VALID_WARN", "Validation Error", "panicked"].iter().any(|word| output.contains(word)),
            "{output}"
        );
        status
    }
}

pub(crate) fn send_signal(name: &str, process: u32) {
    assert!(Command::new("bash").args(["-c", &format!("kill -{name} {process}")]).status().unwrap().success());
}

pub(crate) struct TraceFrame(pub Value);

impl TraceFrame {
    fn find_position(&self, list: &str, key: &str, value: &str) -> Option<Vec3> {
        let found = self.0[list].as_array()?.iter().find(|item| item[key] == value)?;
        serde_json::from_value(found["stage"].clone()).ok()
    }

    pub(crate) fn object_position(&self, id: &str) -> Vec3 {
        self.find_position("objects", "id", id).unwrap_or_else(|| panic!("no {id} in {}", self.0))
    }

    pub(crate) fn find_object_of_kind(&self, kind: &str) -> Option<Vec3> {
        self.find_position("objects", "kind", kind)
    }

    pub(crate) fn find_button(&self, label: &str) -> Option<Vec3> {
        self.find_position("buttons", "label", label)
    }

    pub(crate) fn object_count(&self) -> usize {
        self.0["objects"].as_array().unwrap().len()
    }
}

#[derive(Clone, Copy, Default)]
pub(crate) struct RemoteController {
    pub position: Vec3,
    pub rotation: Quat,
    pub velocity: Vec3,
    /// Little, ring, middle, index, thumb.
    pub finger_curls: [f32; 5],
    pub trigger: f32,
    pub grip: f32,
    pub has_joints: bool,
    pub is_tracking_lost: bool,
    pub a_pressed: bool,
    pub b_pressed: bool,
}

/// Monado's remote driver, and the program that it drives.
pub(crate) struct HeadsetDriver {
    socket: TcpStream,
    pub process: AppProcess,
    pub head: (Vec3, Quat),
    pub left: RemoteController,
    pub right: RemoteController,
    /// From the right controller's aim pose to its fingertip, which is what `right.position` then gives.
    pub fingertip_offset: Vec3,
    /// Seconds between the program's frames, with a margin, so that it sees each step of a script.
    step_seconds: f32,
}

impl HeadsetDriver {
    pub(crate) fn start(arguments: &[&str]) -> Self {
        Self::start_with_environment(&[&["play"], arguments].concat(), &[])
    }

    pub(crate) fn start_with_environment(arguments: &[&str], environment: &[(&str, &str)]) -> Self {
        Self::start_on_port(4242, arguments, environment)
    }

    /// In a second headset, with a runtime of its own that ends with the rig.
    pub(crate) fn start_on_second_runtime(arguments: &[&str]) -> Self {
        let home = super::peers::get_device_directory("second");
        let first = super::peers::get_device_directory("monado/config_v0.json");
        std::fs::create_dir_all(format!("{home}/monado")).unwrap();
        std::fs::write(
            format!("{home}/monado/config_v0.json"),
            std::fs::read_to_string(first).unwrap().replace("4242", "4243"),
        )
        .unwrap();
        let environment = ["XDG_RUNTIME_DIR", "XDG_CONFIG_HOME", "XDG_DATA_HOME"].map(|name| (name, &*home));
        start_runtime(&home);
        Self::start_on_port(4243, arguments, &environment)
    }

    /// Starts the rig's Monado service again, after [`kill_runtime`].
    pub(crate) fn restart_runtime(&mut self) {
        std::fs::remove_file(super::peers::get_device_directory("monado_comp_ipc")).unwrap();
        start_runtime(&super::peers::get_device_directory(""));
        self.socket = connect_driver(4242);
        self.send_state();
    }

    fn start_on_port(port: u16, arguments: &[&str], environment: &[(&str, &str)]) -> Self {
        let socket = connect_driver(port);
        let hand = |x| RemoteController { position: vec3(x, 1.25, -0.25), ..RemoteController::default() };
        let head = (vec3(0.0, 1.6, 0.0), Quat::from_rotation_x(-0.6));
        let process = AppProcess::start_with_environment(&[arguments, &["--xr"]].concat(), environment);
        let mut player = Self {
            socket,
            process,
            head,
            left: hand(-0.3),
            right: hand(0.3),
            fingertip_offset: Vec3::ZERO,
            step_seconds: 0.0,
        };
        player.send_state();
        player.process.expect_event(serde_json::json!({ "name": "focus", "focused": true }));
        // The software driver is slow at first, while it compiles.
        let mut measure_fps = || player.process.wait_until(|frame| frame.0["draws"] != 0).0["fps"].as_f64().unwrap();
        let fps = (0..4).fold(0.0, |fps: f64, _| if fps < 16.0 { measure_fps() } else { fps });
        player.step_seconds = (5.0 / fps as f32).max(0.3);
        player
    }

    fn send_state(&mut self) {
        let mut packet = [0; 376];
        let mut write_floats = |offset: usize, floats: &[f32]| {
            packet[offset..][..floats.len() * 4].copy_from_slice(bytemuck::cast_slice(floats))
        };
        write_floats(104, &self.head.1.to_array());
        write_floats(120, &self.head.0.to_array());
        let position = self.right.position - self.right.rotation * self.fingertip_offset;
        let hands = [(136, self.left), (256, RemoteController { position, ..self.right })];
        for (base_offset, hand) in hands {
            write_floats(base_offset, &hand.rotation.to_array());
            write_floats(base_offset + 16, &hand.position.to_array());
            write_floats(base_offset + 28, &hand.velocity.to_array());
            write_floats(base_offset + 52, &hand.finger_curls);
            write_floats(base_offset + 72, &[hand.trigger, hand.grip, hand.grip]);
        }
        for (base_offset, hand) in hands {
            for (offset, is_set) in
                [(104, hand.has_joints), (105, !hand.is_tracking_lost), (108, hand.a_pressed), (110, hand.b_pressed)]
            {
                packet[base_offset + offset] = is_set.into();
            }
        }
        packet[..8].copy_from_slice(b"mndrmt3\0");
        self.socket.write_all(&packet).unwrap();
    }

    /// Applies `change`, sends the state, and waits until the program has had time to read it.
    pub(crate) fn update_state(&mut self, change: impl FnOnce(&mut Self)) {
        change(self);
        self.send_state();
        sleep(Duration::from_secs_f32(self.step_seconds));
    }

    /// Moves the right hand in a straight line, and leaves it with its velocity.
    pub(crate) fn sweep_hand(&mut self, to: Vec3, seconds: f32) {
        let from = self.right.position;
        let start = Instant::now();
        self.right.velocity = (to - from) / seconds;
        while self.right.position != to {
            let fraction = start.elapsed().as_secs_f32() / seconds;
            self.right.position = if fraction < 1.0 { from.lerp(to, fraction) } else { to };
            self.send_state();
            sleep(Duration::from_millis(3));
        }
    }

    /// Performs `gesture` until it causes `expected`, at most three times. The software GPU may draw no frame during
    /// a stroke of a fraction of a second. Tests under virtual time check how reliably gestures are recognised.
    #[track_caller]
    pub(crate) fn perform_fast_gesture(&mut self, expected: Value, gesture: impl Fn(&mut Self)) {
        for _ in 0..2 {
            gesture(self);
            if self.process.poll_event(&expected, Duration::from_secs(3)).is_some() {
                return;
            }
        }
        gesture(self);
        self.process.expect_event(expected);
    }

    pub(crate) fn move_hand(&mut self, to: Vec3) {
        self.update_state(|player| {
            player.right.position = to;
            player.right.velocity = Vec3::ZERO;
        });
    }

    /// Takes the piece at `position` with the grip, and lifts it by 12 cm.
    pub(crate) fn lift_piece(&mut self, position: Vec3) {
        self.process.wait_for_focus();
        self.right.rotation = Quat::IDENTITY;
        self.move_hand(position);
        self.update_state(|player| player.right.grip = 1.0);
        self.process.expect_event(serde_json::json!({ "name": "onObjectPickedUp" }));
        self.move_hand(position + Vec3::Y * 0.12);
    }

    pub(crate) fn press_menu_button(&mut self) {
        self.update_state(|player| player.right.b_pressed = true);
        self.update_state(|player| player.right.b_pressed = false);
    }

    pub(crate) fn open_object_menu(&mut self, position: Vec3) {
        self.move_hand(position + Vec3::Y * 0.02);
        self.update_state(|player| player.right.a_pressed = true);
        self.update_state(|player| player.right.a_pressed = false);
    }

    /// Clicks the first button whose label contains `text`.
    #[track_caller]
    pub(crate) fn click_list_row(&mut self, text: &str) {
        let find_label = |frame: &TraceFrame| {
            let mut labels = frame.0["buttons"].as_array()?.iter().filter_map(|button| button["label"].as_str());
            labels.find(|label| label.contains(text)).map(str::to_owned)
        };
        let frame = self.process.wait_until(|frame| find_label(frame).is_some());
        self.click_button(&find_label(&frame).unwrap());
    }

    /// Points at a button from a little way off, and pulls the trigger.
    #[track_caller]
    pub(crate) fn click_button(&mut self, label: &str) {
        let button = self.process.wait_until(|frame| frame.find_button(label).is_some()).find_button(label).unwrap();
        let direction = (button - self.head.0 - vec3(0.15, -0.15, 0.0)).normalize();
        self.right.rotation = Quat::from_rotation_arc(Vec3::NEG_Z, direction);
        self.move_hand(button - direction * 0.15 + self.right.rotation * self.fingertip_offset);
        save_screenshot(label);
        self.update_state(|player| player.right.trigger = 1.0);
        // After a quick click, a card that a panel gives would stay in the hand.
        sleep(Duration::from_millis(450));
        self.update_state(|player| player.right.trigger = 0.0);
    }
}
