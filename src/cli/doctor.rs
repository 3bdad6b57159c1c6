//! `baize doctor`: probes the OpenXR runtime, the GPU and the audio output, and prints the data directories.

use crate::render::Gpu;
use crate::storage::Storage;
use crate::xr::Runtime;

/// Prints a line for each component. A missing one is reported, and does not fail the command.
pub(super) fn run_doctor() {
    match Runtime::connect_default().and_then(|runtime| runtime.describe()) {
        Ok(runtime) => println!("OpenXR: {runtime}"),
        Err(error) => println!("OpenXR: {error}\n        {}", crate::xr::describe_active_runtime()),
    }
    match Gpu::open(&Gpu::create_instance(), None) {
        Ok(gpu) if gpu.is_software() => {
            let name = gpu.describe_adapter();
            println!("GPU:    {name}, which draws in software: install your graphics driver, or use --quality low.");
        }
        Ok(gpu) => println!("GPU:    {}", gpu.describe_adapter()),
        Err(error) => println!("GPU:    {error}"),
    }
    let format_advice =
        |cause| format!("No sound ({cause}): connect speakers or start PipeWire or PulseAudio. Baize plays without.");
    println!("Audio:  {}", crate::audio::probe_output_device().unwrap_or_else(format_advice));
    println!("Saves:  {}", Storage::from_default_directories().saves_directory.display());
    println!("Packs:  {}", Storage::from_default_directories().library.0.display());
}
