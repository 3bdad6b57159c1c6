//! Context for errors that the user reads.
//!
//! A failure is shown as one sentence: the outermost message of its `anyhow::Error`, formatted with `{}`. The library's
//! errors quote their sources, so `{:#}` would repeat them. [`DescribeError`] adds a context that quotes its cause.

use anyhow::Result;

pub(crate) trait DescribeError<T> {
    /// Wraps an error in the message that `describe` builds from it. The error stays in the chain as the source.
    fn describe_error(self, describe: impl FnOnce(&anyhow::Error) -> String) -> Result<T>;
}

impl<T, E: Into<anyhow::Error>> DescribeError<T> for Result<T, E> {
    fn describe_error(self, describe: impl FnOnce(&anyhow::Error) -> String) -> Result<T> {
        self.map_err(|error| {
            let error = error.into();
            let message = describe(&error);
            error.context(message)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::DescribeError;
    use std::io;

    #[test]
    fn message_quotes_the_cause_once_and_keeps_it_as_the_source() {
        let result = Err::<(), _>(io::Error::other("disk full"));
        let error = result.describe_error(|cause| format!("It can't be written: {cause}.")).unwrap_err();
        assert_eq!(error.to_string(), "It can't be written: disk full.");
        assert!(error.downcast_ref::<io::Error>().is_some());
    }
}
