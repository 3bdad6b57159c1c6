//! [`SimHarness`] drives the JSON protocol of `baize sim` in process. The free functions build its requests and
//! parse its replies. Lengths are in feet, as in the protocol.

use super::{BAIZE_EXECUTABLE, xyz};
use baize::app::{LoadedGame, create_seed};
use baize::sim::Sim;
use glam::DVec3;
use serde_json::{Value, json};
use std::io::{Seek, Write};
use std::process::Command;

/// A [`Sim`] with methods that send one request and check its reply.
pub(crate) struct SimHarness(Sim);

impl SimHarness {
    pub(crate) fn open(game: &str, seed: u64) -> Self {
        Self(Sim::new(LoadedGame::open(game).unwrap().save, create_seed(Some(seed)).unwrap()))
    }

    /// Opens the empty table, with `p1` in red on team a and `p2` in blue on team b.
    pub(crate) fn new() -> Self {
        Self::open("empty", 1).with_two_players()
    }

    pub(crate) fn with_two_players(mut self) -> Self {
        self.expect_ok(json!({ "op": "join", "peer": "p1", "seat": "red", "team": "a" }));
        self.expect_ok(json!({ "op": "join", "peer": "p2", "seat": "blue", "team": "b" }));
        self
    }

    pub(crate) fn send_request(&mut self, request: Value) -> Value {
        self.send_line(&request.to_string())
    }

    pub(crate) fn send_line(&mut self, line: &str) -> Value {
        self.0.handle_request(line.as_bytes())
    }

    #[track_caller]
    pub(crate) fn expect_ok(&mut self, request: Value) -> Value {
        let reply = self.send_request(request.clone());
        assert_eq!(reply["ok"], true, "{request} gave {reply}");
        reply
    }

    /// Asserts that `request` is rejected with no side effects, and returns the error message.
    #[track_caller]
    pub(crate) fn expect_error(&mut self, request: Value) -> String {
        let before = self.query_objects("host");
        let reply = self.send_request(request.clone());
        assert_eq!(reply["ok"], false, "{request} gave {reply}");
        assert!(["events", "sounds", "log"].iter().all(|list| reply[list] == json!([])), "{reply}");
        assert_eq!(self.query_objects("host"), before);
        reply["error"].as_str().unwrap().into()
    }

    /// Spawns an object at `x`. `overrides` adds to or replaces the object's fields.
    #[track_caller]
    pub(crate) fn spawn_object(&mut self, id: &str, kind: &str, x: f64, overrides: Value) -> Value {
        let mut object = json!({ "id": id, "kind": kind, "position": xyz(x, 0.05, 0.0) });
        for (key, value) in overrides.as_object().into_iter().flatten() {
            object[key] = value.clone();
        }
        self.expect_ok(json!({ "op": "spawn", "object": object }))
    }

    /// Spawns a face-down deck or a bag. `cards` lists the card IDs, top first, separated by spaces.
    pub(crate) fn spawn_pile(&mut self, id: &str, kind: &str, x: f64, cards: &str) {
        self.spawn_object(
            id,
            kind,
            x,
            json!({ "faceDown": kind == "deck", "metadata": { "cards": create_card_entries(cards) } }),
        );
    }

    pub(crate) fn spawn_card(&mut self, id: &str, card: &str, x: f64, face_down: bool) {
        self.spawn_object(id, "card", x, json!({ "faceDown": face_down, "metadata": { "cardId": card } }));
    }

    #[track_caller]
    pub(crate) fn apply_action(&mut self, actor: &str, id: &str, action: &str) -> Value {
        self.expect_ok(create_action_request(actor, id, action))
    }

    /// Grabs the piece `id` as `actor`, moves it to `position`, and returns the reply to its release.
    #[track_caller]
    pub(crate) fn move_piece(&mut self, actor: &str, id: &str, position: Value) -> Value {
        self.expect_ok(json!({ "op": "grab", "as": actor, "id": id }));
        self.expect_ok(json!({ "op": "move", "as": actor, "id": id, "position": position }));
        self.expect_ok(json!({ "op": "release", "as": actor, "id": id }))
    }

    #[track_caller]
    pub(crate) fn add_table_script(&mut self, source: &str) -> Vec<String> {
        parse_console_lines(&self.expect_ok(json!({ "op": "script", "source": source })))
    }

    #[track_caller]
    pub(crate) fn add_object_script(&mut self, object: &str, source: &str) -> Vec<String> {
        parse_console_lines(&self.expect_ok(json!({ "op": "script", "source": source, "object": object })))
    }

    pub(crate) fn query_ui(&mut self, viewer: &str) -> Value {
        self.expect_ok(json!({ "op": "view", "as": viewer }))["ui"].clone()
    }

    pub(crate) fn advance_time(&mut self, seconds: f64) -> Value {
        self.expect_ok(json!({ "op": "step", "seconds": seconds }))
    }

    pub(crate) fn query_objects(&mut self, viewer: &str) -> Vec<Value> {
        self.expect_ok(json!({ "op": "view", "as": viewer }))["objects"].as_array().unwrap().clone()
    }

    /// Returns the object `id` as `viewer` sees it, or null if the view has no such object.
    pub(crate) fn query_object(&mut self, viewer: &str, id: &str) -> Value {
        self.query_objects(viewer).into_iter().find(|object| object["id"] == id).unwrap_or_default()
    }

    /// Returns the card IDs in the pile `id` that `viewer` can see, top first, separated by spaces.
    pub(crate) fn query_cards(&mut self, viewer: &str, id: &str) -> String {
        let cards = self.query_object(viewer, id)["cards"].as_array().cloned().unwrap_or_default();
        cards.iter().map(|card| card.as_str().unwrap()).collect::<Vec<_>>().join(" ")
    }

    pub(crate) fn query_position(&mut self, id: &str) -> DVec3 {
        parse_position(&self.query_object("host", id))
    }
}

/// The outcome of [`run_capped_sim`].
pub(crate) struct SimRun {
    pub replies: Vec<Value>,
    pub exit_code: i32,
}

impl SimRun {
    /// Returns the console lines of all replies.
    pub(crate) fn list_console_lines(&self) -> Vec<String> {
        self.replies.iter().flat_map(parse_console_lines).collect()
    }
}

/// Runs the program as `baize sim game` with at most 1 GiB of data and 90 s of CPU time, and asserts that it answers
/// each of `requests`.
#[track_caller]
pub(crate) fn run_capped_sim(game: &str, requests: &[Value]) -> SimRun {
    let mut input = tempfile::tempfile().unwrap();
    for request in requests {
        input.write_all(format!("{request}\n").as_bytes()).unwrap();
    }
    input.rewind().unwrap();
    let output = Command::new("prlimit")
        .args(["--data=1073741824", "--cpu=90", "--core=0", BAIZE_EXECUTABLE, "sim", game, "--seed", "1"])
        .envs(["XDG_DATA_HOME", "XDG_CACHE_HOME"].map(|name| (name, env!("CARGO_TARGET_TMPDIR"))))
        .stdin(input)
        .output()
        .unwrap();
    let replies: Vec<Value> =
        serde_json::Deserializer::from_slice(&output.stdout).into_iter().map(Result::unwrap).collect();
    assert_eq!(replies.len(), requests.len(), "{}: {}", output.status, String::from_utf8_lossy(&output.stderr));
    SimRun { replies, exit_code: output.status.code().unwrap() }
}

pub(crate) fn create_script_request(source: &str) -> Value {
    json!({ "op": "script", "source": source })
}

pub(crate) fn create_step_request(seconds: f64) -> Value {
    json!({ "op": "step", "seconds": seconds })
}

pub(crate) fn parse_position(object: &Value) -> DVec3 {
    ["x", "y", "z"].map(|axis| object["position"][axis].as_f64().unwrap()).into()
}

pub(crate) fn parse_console_lines(reply: &Value) -> Vec<String> {
    serde_json::from_value(reply["console"].clone()).unwrap()
}

/// Builds the `cards` metadata of a pile from card IDs separated by spaces.
pub(crate) fn create_card_entries(cards: &str) -> Value {
    cards.split_whitespace().map(|card| json!({ "cardId": card })).collect()
}

pub(crate) fn create_action_request(actor: &str, id: &str, action: &str) -> Value {
    json!({ "op": "action", "as": actor, "id": id, "action": action })
}

pub(crate) fn with_field(mut request: Value, key: &str, value: impl Into<Value>) -> Value {
    request[key] = value.into();
    request
}

/// Lists the events of `reply`, except zone events, each as its name followed by its reason, if any.
pub(crate) fn list_event_names(reply: &Value) -> Vec<String> {
    let events = reply["events"].as_array().unwrap().iter();
    let names = events.map(|event| {
        [&event["name"], &event["reason"]].iter().filter_map(|field| field.as_str()).collect::<Vec<_>>().join(" ")
    });
    names.filter(|name| !name.starts_with("onZone")).collect()
}

/// Lists the IDs in the `onObjectCreated` events of `reply`.
pub(crate) fn list_created_ids(reply: &Value) -> Vec<String> {
    let events = reply["events"].as_array().unwrap().iter();
    events
        .filter(|event| event["name"] == "onObjectCreated")
        .map(|event| event["id"].as_str().unwrap().into())
        .collect()
}
