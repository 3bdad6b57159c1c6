//! Blocking HTTPS downloads, each on a temporary Tokio runtime. They happen only when a player adds a pack.

use crate::table::sanitize_line;
use iroh::tls::{CaTlsConfig, default_provider};
use reqwest::{Response, StatusCode};
use std::error::Error;
use std::io::{self, Write};
use std::time::Duration;

/// The timeout for connecting, and for each read.
const DOWNLOAD_TIMEOUT: Duration = Duration::from_secs(20);

#[derive(Debug, thiserror::Error)]
pub enum DownloadError {
    #[error("{url} does not answer, so check that you are online ({cause})")]
    Unreachable { url: String, cause: String },
    #[error("the server answers {0}")]
    Status(StatusCode),
    #[error("the server has no such file")]
    NotFound,
    #[error("the download broke off ({cause})")]
    Interrupted { cause: String },
    #[error("it is larger than {} GiB", limit >> 30)]
    TooLarge { limit: u64 },
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// Writes at most `max_bytes` from `url` to `file`. Calls `progress` with the total after each mebibyte.
pub(crate) fn download_file(
    url: &str,
    file: &mut impl Write,
    max_bytes: u64,
    mut progress: impl FnMut(u64),
) -> Result<(), DownloadError> {
    block_on(async {
        let mut response = send_request(url).await?;
        let declared_bytes = response.content_length().unwrap_or(0);
        let mut total_bytes = 0;
        let log_interruption =
            |error| DownloadError::Interrupted { cause: log_cause(error, "a download was interrupted") };
        while let Some(chunk) = response.chunk().await.map_err(log_interruption)? {
            let previous_bytes = total_bytes;
            total_bytes += chunk.len() as u64;
            if total_bytes.max(declared_bytes) > max_bytes {
                return Err(DownloadError::TooLarge { limit: max_bytes });
            }
            file.write_all(&chunk)?;
            if total_bytes >> 20 > previous_bytes >> 20 {
                progress(total_bytes);
            }
        }
        Ok(file.flush()?)
    })
}

/// Returns whether the server has a file at `url`, without reading the file.
pub(crate) fn check_exists(url: &str) -> Result<bool, DownloadError> {
    block_on(async {
        match send_request(url).await {
            Ok(_) => Ok(true),
            Err(DownloadError::NotFound) => Ok(false),
            Err(error) => Err(error),
        }
    })
}

/// Logs `error` with `message`, and returns the description of its innermost source.
fn log_cause(error: reqwest::Error, message: &str) -> String {
    let error = error.without_url();
    tracing::info!(?error, "{message}");
    let chain = std::iter::successors(Some(&error as &dyn Error), |error| (*error).source());
    sanitize_line(&chain.last().map(ToString::to_string).unwrap_or_default())
}

fn block_on<T>(future: impl Future<Output = Result<T, DownloadError>>) -> Result<T, DownloadError> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(future)
}

/// Sends a GET request, and returns the response if its status is 200.
async fn send_request(url: &str) -> Result<Response, DownloadError> {
    let is_https = url.starts_with("https:");
    let tls_config = CaTlsConfig::embedded().client_config(default_provider()).map_err(io::Error::other)?;
    let builder = reqwest::Client::builder()
        .tls_backend_preconfigured(tls_config)
        .https_only(is_https)
        .connect_timeout(DOWNLOAD_TIMEOUT)
        .read_timeout(DOWNLOAD_TIMEOUT)
        .user_agent(concat!("baize/", env!("CARGO_PKG_VERSION")));
    let builder = if is_https { builder } else { builder.no_proxy() };
    let response = builder.build().map_err(io::Error::other)?.get(url).send().await.map_err(|error| {
        DownloadError::Unreachable { url: url.into(), cause: log_cause(error, "a download request failed") }
    })?;
    match response.status() {
        StatusCode::OK => Ok(response),
        StatusCode::NOT_FOUND => Err(DownloadError::NotFound),
        status => Err(DownloadError::Status(status)),
    }
}
