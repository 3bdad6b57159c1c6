//! Reads arbitrary bytes as the body of a save with a correct checksum, and plays what is accepted.
#![no_main]

#[allow(dead_code)]
#[path = "../tests/all/support"]
mod support {
    pub(crate) mod host_harness;
    pub(crate) mod simulated_network;
}

use baize::storage::Save;
use baize::table::AssetId;
use support::simulated_network::SimulatedNetwork;

libfuzzer_sys::fuzz_target!(|body: &[u8]| {
    let checksum = AssetId::from_name("").with_suffix(body.trim_ascii()).0;
    let header = format!(r#"{{"format":"baize-save","version":1,"checksum":"{checksum:016x}"}}"#);
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(file.path(), [header.as_bytes(), b"\n", body].concat()).unwrap();
    if let Ok(save) = Save::read(file.path()) {
        let mut network = SimulatedNetwork::new(save.game, save.admission, 1);
        network.connect_guest(1, "Player", Some(network.passcode()));
        network.advance_time(0.05);
    }
});
