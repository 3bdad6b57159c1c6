//! A log file that rotates by size, and that several processes may share.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::PathBuf;

/// A log that has reached this size is renamed to `NAME.old.log`, replacing the previous one.
pub const MAX_LOG_BYTES: u64 = 2 << 20;

pub struct LogFile {
    path: PathBuf,
    /// The last line without its timestamp, and how many times it has been repeated.
    last_message: String,
    repeat_count: u64,
}

impl LogFile {
    pub fn new(path: PathBuf) -> Self {
        Self { path, last_message: String::new(), repeat_count: 0 }
    }

    /// Appends `line`, which starts with a timestamp and ends with a newline. Of a run of equal messages, such as one
    /// in every frame, only the repeats whose number is a power of ten are written.
    pub fn append(&mut self, line: &str) -> io::Result<()> {
        let message = line.split_once(' ').map_or(line, |(_, message)| message);
        if message != self.last_message {
            self.last_message = message.into();
            self.repeat_count = 0;
            return self.write(line);
        }
        self.repeat_count += 1;
        if self.repeat_count != 10u64.pow(self.repeat_count.ilog10()) {
            return Ok(());
        }
        self.write(&format!("{} (repeat {})\n", line.trim_end(), self.repeat_count))
    }

    /// Opens the file for each write, so that a rotation by another process is followed.
    fn write(&self, text: &str) -> io::Result<()> {
        match fs::metadata(&self.path) {
            Ok(metadata) if metadata.len() < MAX_LOG_BYTES => {}
            // Another process may have rotated it first, which leaves nothing to do.
            Ok(_) => _ = fs::rename(&self.path, self.path.with_extension("old.log")),
            Err(_) => fs::create_dir_all(self.path.with_file_name(""))?,
        }
        OpenOptions::new().create(true).append(true).open(&self.path)?.write_all(text.as_bytes())
    }
}
