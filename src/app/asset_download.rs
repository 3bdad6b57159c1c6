//! Loads a guest's models, images and sounds from the cache or the host, on a thread, while play goes on.
//!
//! The guest loop gives each manifest to [`AssetDownloader`], which cancels the last download and starts a
//! [`DownloadJob`]. The job sends decoded assets straight to the frame thread.

use super::messages::BackendEvent;
use super::simulation_context::SimulationContext;
use crate::net::AssetFetcher;
use crate::pack::{AssetLoader, Assets, MAX_FILE_BYTES, MAX_PACK_FILES};
use crate::storage::DiskCache;
use crate::table::{AssetDescriptor, AssetUsage};
use std::sync::mpsc::Sender;
use std::sync::{Arc, Weak};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

/// The total size of one table's assets. Those beyond it keep their placeholders.
const MAX_DOWNLOAD_BYTES: u64 = 1 << 30;
/// The minimum time between batches of decoded assets.
const BATCH_INTERVAL: Duration = Duration::from_millis(400);

#[derive(Default)]
pub(crate) struct AssetDownloader {
    active_download: Option<ActiveDownload>,
    /// The manifest of the last download, if every file arrived.
    completed_manifest: Vec<AssetDescriptor>,
}

struct ActiveDownload {
    /// The job holds a weak reference, so dropping this cancels it.
    manifest: Arc<Vec<AssetDescriptor>>,
    /// Returns whether every file arrived.
    thread: JoinHandle<bool>,
}

impl AssetDownloader {
    /// Cancels any download, and starts one for `manifest` unless it has just been completed.
    pub(crate) fn start_download(
        &mut self,
        context: &SimulationContext,
        fetcher: AssetFetcher,
        mut manifest: Vec<AssetDescriptor>,
    ) {
        apply_limits(&mut manifest);
        if let Some(ActiveDownload { manifest: previous, thread }) = self.active_download.take() {
            let is_complete = thread.is_finished() && thread.join().is_ok_and(|is_complete| is_complete);
            self.completed_manifest = if is_complete { previous.to_vec() } else { Vec::new() };
        }
        if manifest.is_empty() || manifest == self.completed_manifest {
            return;
        }
        let manifest = Arc::new(manifest);
        let job = DownloadJob {
            manifest: Arc::downgrade(&manifest),
            fetcher,
            cache: context.storage.asset_cache.clone(),
            events: context.channels.events.clone(),
            loads_assets: context.loads_assets(),
        };
        let thread = context.workers.spawn("asset-download", move || job.run().unwrap_or(false));
        self.active_download = Some(ActiveDownload { manifest, thread });
    }
}

/// Removes the assets that exceed the limits on a file's size, the file count and the total size.
fn apply_limits(manifest: &mut Vec<AssetDescriptor>) {
    let mut total_bytes = 0;
    manifest.truncate(MAX_PACK_FILES);
    manifest.retain(|asset| {
        if asset.size_bytes > MAX_FILE_BYTES {
            return false;
        }
        total_bytes += asset.size_bytes;
        total_bytes <= MAX_DOWNLOAD_BYTES
    });
}

/// The job was replaced, or the game has stopped.
struct Cancelled;

struct DownloadJob {
    manifest: Weak<Vec<AssetDescriptor>>,
    fetcher: AssetFetcher,
    cache: DiskCache,
    events: Sender<BackendEvent>,
    /// If false, files are cached and not decoded.
    loads_assets: bool,
}

impl DownloadJob {
    fn upgrade_manifest(&self) -> Result<Arc<Vec<AssetDescriptor>>, Cancelled> {
        self.manifest.upgrade().ok_or(Cancelled)
    }

    fn send_event(&self, event: BackendEvent) -> Result<(), Cancelled> {
        self.upgrade_manifest()?;
        self.events.send(event).map_err(|_| Cancelled)
    }

    /// Returns whether every file arrived.
    fn run(&self) -> Result<bool, Cancelled> {
        // A copy, as a strong reference would prevent cancellation.
        let manifest = self.upgrade_manifest()?.to_vec();
        let mut loader = AssetLoader::default();
        self.send_event(BackendEvent::AssetsLoaded(Assets { is_new_game: true, ..Assets::default() }))?;
        let images = manifest.iter().filter(|asset| asset.usage == AssetUsage::Image);
        self.send_event(BackendEvent::PendingImages(images.map(|asset| asset.id).collect()))?;
        let total_bytes = manifest.iter().map(|asset| asset.size_bytes).sum::<u64>().max(1);
        let mut finished_bytes = 0;
        let mut reported_percent = None;
        let mut last_batch_time = Instant::now();
        let mut is_complete = true;
        for asset in &manifest {
            let report_progress = |bytes: u64| {
                let percent = Some((finished_bytes + bytes) * 100 / total_bytes);
                if reported_percent != percent {
                    reported_percent = percent;
                    self.send_event(BackendEvent::DownloadProgress(percent)).ok();
                }
            };
            match self.read_or_fetch(asset, report_progress) {
                Some(bytes) if self.loads_assets => {
                    let cache_path = Some(self.cache.entry_path(&asset.content_hash)).filter(|path| path.exists());
                    loader.add_downloaded_asset(*asset, bytes, cache_path);
                }
                Some(_) => {}
                None => is_complete = false,
            }
            finished_bytes += asset.size_bytes;
            self.upgrade_manifest()?;
            // Sound sets come last, and in one batch.
            if last_batch_time.elapsed() > BATCH_INTERVAL && !matches!(asset.usage, AssetUsage::Sound(_)) {
                self.send_event(BackendEvent::AssetsLoaded(loader.take_assets().0))?;
                last_batch_time = Instant::now();
            }
        }
        let mut assets = loader.take_assets().0;
        self.send_event(BackendEvent::SoundsLoaded(std::mem::take(&mut assets.sound_sets)))?;
        self.send_event(BackendEvent::AssetsLoaded(assets))?;
        self.send_event(BackendEvent::DownloadProgress(None))?;
        self.cache.evict_to_limit();
        if !is_complete && self.fetcher.is_open() {
            tracing::info!("some of the host's files could not be fetched");
            self.send_event(BackendEvent::Notification(
                "Some of the host's files did not come, and have stand-ins".into(),
            ))?;
        }
        Ok(is_complete)
    }

    fn read_or_fetch(&self, asset: &AssetDescriptor, report_progress: impl FnMut(u64)) -> Option<Vec<u8>> {
        if let Some(bytes) = self.cache.read_by_digest(&asset.content_hash) {
            return Some(bytes);
        }
        let bytes = self.fetcher.fetch_asset(asset, report_progress)?;
        if let Err(error) = self.cache.write_by_digest(&asset.content_hash, &bytes) {
            tracing::info!(%error, "could not cache a file of the host's");
        }
        Some(bytes)
    }
}

#[cfg(test)]
mod tests {
    use super::apply_limits;
    use crate::table::{AssetDescriptor, AssetId, AssetUsage};

    #[test]
    fn assets_past_the_limits_are_not_downloaded() {
        let count_downloads = |sizes: &[u64]| {
            let describe = |size_bytes: &u64| AssetDescriptor {
                id: AssetId(0),
                usage: AssetUsage::Image,
                content_hash: [0; 32],
                size_bytes: *size_bytes,
            };
            let mut manifest = sizes.iter().map(describe).collect();
            apply_limits(&mut manifest);
            manifest.len()
        };
        assert_eq!(count_downloads(&[256 << 20, 256 << 20, 256 << 20, 256 << 20, 1]), 4);
        assert_eq!(count_downloads(&[1; 20_001]), 20_000);
    }
}
