//! Headless hosts and guests as real processes, and a relay and look-up service for them. Use them inside the rig.

use super::rig::AppProcess;
use serde_json::Value;
use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;

impl AppProcess {
    /// `baize ARGUMENTS --headless --console`, on the device whose files are in the directory called `device`.
    pub(crate) fn start_headless(device: &str, arguments: &[&str]) -> Self {
        let home = get_device_directory(device);
        let environment = ["XDG_DATA_HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME"].map(|name| (name, &*home));
        Self::start_with_environment(
            &[arguments, &["--headless", "--console", "--name", device]].concat(),
            &environment,
        )
    }

    pub(crate) fn send_console_line(&mut self, line: &str) {
        writeln!(self.child.stdin.as_ref().unwrap(), "{line}").unwrap();
    }

    pub(crate) fn query_view(&mut self) -> Value {
        self.send_console_line("look");
        serde_json::from_str(&format!("{{\"kept\"{}", self.wait_for_line("{\"kept\""))).unwrap()
    }

    /// The ids and faces of the cards in their hand.
    pub(crate) fn query_hand_cards(&mut self) -> Vec<(String, String)> {
        let view = self.query_view();
        let text = |value: &Value| value.as_str().unwrap().to_owned();
        let own_cards = view["objects"].as_array().unwrap().iter().filter(|object| object["hand"] == view["seat"]);
        own_cards.map(|card| (text(&card["id"]), text(&card["cardId"]))).collect()
    }
}

pub(crate) fn get_device_directory(device: &str) -> String {
    format!("{}/{device}", std::env::var("XDG_RUNTIME_DIR").unwrap())
}

/// The URL of a relay that lasts as long as the test.
pub(crate) fn start_relay() -> String {
    let (sender, url) = std::sync::mpsc::channel();
    std::thread::spawn(move || {
        tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
            let mut config = iroh_relay::server::ServerConfig::default();
            config.relay = Some(iroh_relay::server::RelayConfig::new(([127, 0, 0, 1], 0)));
            let mut server = iroh_relay::server::Server::spawn(config).await.unwrap();
            sender.send(format!("http://{}", server.http_addr().unwrap())).unwrap();
            server.join().await
        })
    });
    url.recv().unwrap()
}

/// The URL of a pkarr service: a GET returns what was PUT at that path.
pub(crate) fn start_lookup_service() -> String {
    let (listener, mut records) = (TcpListener::bind("127.0.0.1:0").unwrap(), HashMap::<String, Vec<u8>>::new());
    let url = format!("http://{}/pkarr", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten().map(BufReader::new) {
            let head: Vec<String> =
                (&mut stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
            let Some(path) = head.first().and_then(|line| line.split(' ').nth(1)) else { continue };
            if let Some(length) = head.iter().find_map(|line| line.strip_prefix("content-length: ")) {
                let record = records.entry(path.into()).insert_entry(vec![0; length.parse().unwrap()]);
                stream.read_exact(record.into_mut()).unwrap();
            }
            let (status, body) = records.get(path).map_or((404, &[][..]), |record| (200, record));
            let head = format!("HTTP/1.1 {status} X\r\nconnection: close\r\ncontent-length: {}\r\n\r\n", body.len());
            stream.get_mut().write_all(&[head.as_bytes(), body].concat()).ok();
        }
    });
    url
}
