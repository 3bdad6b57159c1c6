//! The layer's state for the current instance and session, and what its handlers share.

use crate::config::{CONFIG_VARIABLE, DeviceProfile, LayerConfig};
use openxr::sys::{self, pfn};
use std::collections::{HashMap, HashSet, VecDeque};
use std::ffi::c_void;
use std::sync::Mutex;

/// A success code or an error code.
pub(crate) type CallResult = Result<sys::Result, sys::Result>;
pub(crate) const SUCCESS: CallResult = Ok(sys::Result::SUCCESS);

pub(crate) static LAYER: Mutex<Option<Layer>> = Mutex::new(None);

pub(crate) struct Layer {
    pub instance: sys::Instance,
    pub next_get_proc_addr: pfn::GetInstanceProcAddr,
    pub config: LayerConfig,
    extensions: Vec<String>,
    /// The events that the layer has made, as bytes.
    pub events: VecDeque<Vec<u8>>,
    pub session: SessionState,
    pub refresh_rate: f32,
    /// The details that were last printed for each function.
    printed_details: HashMap<&'static str, String>,
}

#[derive(Default)]
pub(crate) struct SessionState {
    pub handle: Option<sys::Session>,
    pub lost: bool,
    /// The layer has stopped the session, while Monado's goes on.
    pub stopped_by_layer: bool,
    pub last_display_time: i64,
    pub reference_spaces: HashMap<sys::Space, sys::ReferenceSpaceType>,
    pub action_spaces: HashSet<sys::Space>,
    pub palm_actions: HashSet<sys::Action>,
    pub capacitive_actions: HashSet<sys::Action>,
    pub simple_controller_suggested: bool,
    /// The data sources that each hand tracker was created with.
    pub tracker_sources: HashMap<sys::HandTrackerEXT, Vec<sys::HandTrackingDataSourceEXT>>,
    /// Whether the passthrough feature, and its layer, exist and are running.
    pub passthrough: Option<bool>,
    pub passthrough_layer: Option<bool>,
}

pub(crate) fn read_config() -> LayerConfig {
    serde_json::from_slice(&std::fs::read(std::env::var_os(CONFIG_VARIABLE).unwrap()).unwrap()).unwrap()
}

pub(crate) fn check(result: sys::Result) -> CallResult {
    if result.into_raw() >= 0 { Ok(result) } else { Err(result) }
}

/// Reports a violation of valid usage, and returns the code for it.
pub(crate) fn reject(violation: &str) -> sys::Result {
    eprintln!("VALID_ERROR from the device layer: {violation}");
    sys::Result::ERROR_VALIDATION_FAILURE
}

pub(crate) fn require(condition: bool, violation: &str) -> CallResult {
    if condition { SUCCESS } else { Err(reject(violation)) }
}

pub(crate) unsafe fn as_slice<'a, T>(items: *const T, count: u32) -> &'a [T] {
    if count == 0 { &[] } else { std::slice::from_raw_parts(items, count as usize) }
}

/// Returns the struct of type `kind` in the chain that starts at `next`.
pub(crate) unsafe fn find_in_chain<'a, T>(next: *const c_void, kind: sys::StructureType) -> Option<&'a mut T> {
    let header = next.cast::<sys::BaseOutStructure>().as_ref()?;
    if header.ty == kind { next.cast::<T>().cast_mut().as_mut() } else { find_in_chain(header.next.cast(), kind) }
}

/// Answers a call of the two-call idiom with `items`.
pub(crate) unsafe fn write_array<T: Copy>(items: &[T], capacity: u32, count: *mut u32, output: *mut T) -> CallResult {
    *count = items.len() as u32;
    if capacity == 0 {
        return SUCCESS;
    }
    if capacity < *count {
        return Err(sys::Result::ERROR_SIZE_INSUFFICIENT);
    }
    output.copy_from(items.as_ptr(), items.len());
    SUCCESS
}

impl Layer {
    pub(crate) fn new(
        instance: sys::Instance,
        next_get_proc_addr: pfn::GetInstanceProcAddr,
        config: LayerConfig,
        extensions: Vec<String>,
    ) -> Self {
        Self {
            refresh_rate: if config.profile == DeviceProfile::Quest3 { 72.0 } else { 90.0 },
            events: VecDeque::new(),
            session: SessionState::default(),
            printed_details: HashMap::new(),
            instance,
            next_get_proc_addr,
            config,
            extensions,
        }
    }

    pub(crate) fn is_enabled(&self, extension: &str) -> bool {
        self.extensions.iter().any(|enabled| enabled == extension)
    }

    pub(crate) fn require_extension(&self, extension: &str) -> CallResult {
        require(self.is_enabled(extension), &format!("{extension} is used but not enabled"))
    }

    pub(crate) fn inject_failure(&self, function: &str) -> CallResult {
        self.config.failing_functions.get(function).map_or(SUCCESS, |code| Err(sys::Result::from_raw(*code)))
    }

    /// Prints a call, unless the last call of that function had the same `details`.
    pub(crate) fn print_call(&mut self, function: &'static str, details: String) {
        if self.printed_details.get(function) != Some(&details) {
            eprintln!("layer: {function} {details}");
            self.printed_details.insert(function, details);
        }
    }

    /// Queues an event of type `kind`, whose other fields `fill` sets.
    pub(crate) unsafe fn queue_event<T>(&mut self, kind: sys::StructureType, fill: impl FnOnce(&mut T)) {
        let mut buffer = sys::EventDataBuffer { ty: kind, ..std::mem::zeroed() };
        fill(&mut *(&raw mut buffer).cast());
        self.events.push_back(as_slice((&raw const buffer).cast(), size_of::<T>() as u32).to_vec());
    }
}
