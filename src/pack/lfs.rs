//! Detects Git LFS pointer files, which replace large files in GitHub's zips and in clones made without LFS.

/// Git LFS's limit on a pointer file, in bytes.
const MAX_POINTER_BYTES: usize = 1024;

/// The cause of a [`super::PackError`] for a pointer file, with the remedy.
pub const LFS_POINTER_MESSAGE: &str = "it is a Git LFS pointer, not the file itself: run `git lfs pull` in a clone of \
    the repository, or ask its owner to turn on \"Include Git LFS objects in archives\"";

pub(crate) fn is_lfs_pointer(bytes: &[u8]) -> bool {
    bytes.len() < MAX_POINTER_BYTES
        && bytes.starts_with(b"version https://git-lfs.github.com/spec/")
        && bytes.split(|byte| *byte == b'\n').any(|line| line.starts_with(b"oid "))
}
