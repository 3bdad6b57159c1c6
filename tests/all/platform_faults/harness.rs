//! Preloaded libraries, tests in a process of their own, headless programs and a local HTTP server.

use crate::support::rig::AppProcess;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;

const WAIT_TIMEOUT: Duration = Duration::from_secs(60);
const SUBPROCESS_VARIABLE: &str = "BAIZE_TEST_SUBPROCESS";

pub(crate) const LOOPBACK: [&str; 2] = ["--bind", "127.0.0.1:0"];

/// Returns the first `Some` from `poll`.
#[track_caller]
pub(crate) fn wait_for<T>(mut poll: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(value) = poll() {
            return value;
        }
        assert!(start.elapsed() < WAIT_TIMEOUT, "the condition was not met in {WAIT_TIMEOUT:?}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

#[track_caller]
pub(crate) fn wait_until(mut condition: impl FnMut() -> bool) {
    wait_for(|| condition().then_some(()));
}

/// Compiles `NAME.c` in this directory to a shared library in `output_directory`, and returns its path.
pub(crate) fn compile_library(name: &str, output_directory: &Path) -> PathBuf {
    let source = format!("{}/tests/all/platform_faults/{name}.c", env!("CARGO_MANIFEST_DIR"));
    let library = output_directory.join(format!("{name}.so"));
    assert!(Command::new("cc").args(["-shared", "-fPIC", &source, "-o"]).arg(&library).status().unwrap().success());
    library
}

/// Runs the calling test again in a new process, and returns true in that process. Its working directory is a
/// temporary one, which `configure` is given along with the command.
pub(crate) fn enter_subprocess(configure: impl FnOnce(&mut Command, &Path)) -> bool {
    if std::env::var_os(SUBPROCESS_VARIABLE).is_some() {
        return true;
    }
    let directory = tempfile::tempdir().unwrap();
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", std::thread::current().name().unwrap(), "--nocapture"]);
    command.current_dir(directory.path()).env(SUBPROCESS_VARIABLE, "1").env("NO_PROXY", "*");
    configure(&mut command, directory.path());
    let output = command.output().unwrap();
    let text = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && text.contains("1 passed"), "{text}");
    false
}

/// Writes Baize's own events to a file, for [`read_log`]. Call it only after [`enter_subprocess`].
pub(crate) fn start_log() {
    let file = Arc::new(std::fs::File::create("log").unwrap());
    let filter = tracing_subscriber::filter::Targets::new().with_target("baize", tracing::Level::TRACE);
    tracing_subscriber::registry().with(tracing_subscriber::fmt::layer().with_writer(file)).with(filter).init();
}

pub(crate) fn read_log() -> String {
    std::fs::read_to_string("log").unwrap()
}

/// Starts `baize ARGUMENTS --headless --console` on the loopback interface, with its files in `home`.
pub(crate) fn start_headless(home: &Path, arguments: &[&str]) -> AppProcess {
    let mut environment = vec![("NO_PROXY", "*")];
    for name in ["XDG_DATA_HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME"] {
        environment.push((name, home.to_str().unwrap()));
    }
    AppProcess::start_with_environment(&[arguments, &LOOPBACK, &["--headless", "--console"]].concat(), &environment)
}

pub(crate) struct Request {
    pub method: String,
    pub path: String,
    pub body: Vec<u8>,
}

/// Starts an HTTP server that lasts as long as the process, and returns its URL. `respond` returns a status and a body,
/// or `None` to close the connection without an answer.
pub(crate) fn start_http_server(mut respond: impl FnMut(Request) -> Option<(u16, Vec<u8>)> + Send + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten().map(BufReader::new) {
            let head: Vec<String> =
                (&mut stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
            let Some(request_line) = head.first() else { continue };
            let words: Vec<&str> = request_line.split(' ').collect();
            let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")).unwrap_or("0");
            let mut body = vec![0; length.parse().unwrap()];
            stream.read_exact(&mut body).unwrap();
            let request = Request { method: words[0].into(), path: words[1].into(), body };
            let Some((status, body)) = respond(request) else { continue };
            let head = format!("HTTP/1.1 {status} X\r\nconnection: close\r\ncontent-length: {}\r\n\r\n", body.len());
            // A client that needs only the status may have disconnected.
            stream.get_mut().write_all(&[head.as_bytes(), &body].concat()).ok();
        }
    });
    url
}

/// A pkarr service for one record.
pub(crate) struct LookupService {
    pub url: String,
    /// The method of each request so far.
    pub methods: Arc<Mutex<Vec<String>>>,
}

impl LookupService {
    /// It answers the first request with `failing_method` with `failure_status`.
    pub(crate) fn start(failing_method: &'static str, failure_status: u16) -> Self {
        let methods = Arc::new(Mutex::new(Vec::new()));
        let server_methods = methods.clone();
        let mut record = Vec::new();
        let url = start_http_server(move |request| {
            let mut methods = server_methods.lock().unwrap();
            let is_first = !methods.contains(&request.method);
            methods.push(request.method.clone());
            if is_first && request.method == failing_method {
                return Some((failure_status, Vec::new()));
            }
            if request.method == "PUT" {
                record = request.body;
            }
            Some((if record.is_empty() { 404 } else { 200 }, record.clone()))
        });
        Self { url, methods }
    }
}
