//! Command-line options from a text file, for a device that has no command line.

use std::ffi::OsString;
use std::io;
use std::path::Path;

const MAX_FILE_BYTES: u64 = 64 << 10;

#[derive(Debug, thiserror::Error)]
pub(crate) enum OptionsFileError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("it has {0} bytes, and the limit is {MAX_FILE_BYTES}")]
    TooLarge(u64),
    #[error("line {0} is not UTF-8, so save the file as UTF-8")]
    Encoding(usize),
    #[error("line {0} has a quotation mark that is not closed")]
    UnclosedQuote(usize),
}

/// Returns the arguments in the file at `path`, split as a shell does, or none if there is no such file.
pub(crate) fn read_options_file(path: &Path) -> Result<Vec<OsString>, OptionsFileError> {
    match std::fs::metadata(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        Ok(metadata) if metadata.len() > MAX_FILE_BYTES => return Err(OptionsFileError::TooLarge(metadata.len())),
        _ => {}
    }
    let bytes = std::fs::read(path)?;
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    let mut arguments = Vec::new();
    for (line_number, line) in (1..).zip(text.lines()) {
        if line.contains([char::REPLACEMENT_CHARACTER, '\0']) {
            return Err(OptionsFileError::Encoding(line_number));
        }
        // Text editors substitute these for what is typed.
        let line = line.replace(['“', '”'], "\"").replace('—', "--").replace('\u{a0}', " ");
        arguments.extend(shlex::split(&line).ok_or(OptionsFileError::UnclosedQuote(line_number))?);
    }
    let program_name_count = usize::from(arguments.first().is_some_and(|first| first == "baize"));
    Ok(arguments.into_iter().skip(program_name_count).map(OsString::from).collect())
}
