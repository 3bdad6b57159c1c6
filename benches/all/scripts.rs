//! Measures starting a table script, dispatching an event to a handler, and starting the scripts of many objects.

use crate::latency::{Measurements, Workload};
use crate::support::host_harness::{HostExt, HostHarness};
use crate::{measure_median, measure_milliseconds};
use baize::app::ScriptBridge;
use baize::protocol::Intent;
use baize::table::{Action, ActorId, Pose, Script, ScriptCode, ScriptSet};
use glam::vec3;
use serde_json::json;

const PRESSES_PER_BATCH: u32 = 5000;
/// A press raises `onObjectAction` and `onPressed`.
const EVENTS_PER_BATCH: u32 = PRESSES_PER_BATCH * 2;
const TOKENS_PER_ROW: usize = 25;
const TOKEN_SPACING_FEET: f32 = 0.2;

pub(crate) fn measure_scripts(workload: &Workload, measurements: &mut Measurements) {
    measure_table_script(workload, measurements);
    measure_object_script_startup(workload.piece_count / 20, measurements);
}

fn measure_table_script(workload: &Workload, measurements: &mut Measurements) {
    let mut harness = HostHarness::new(workload.game.clone(), 1);
    let mut bridge = ScriptBridge::new(None, false);
    let button = harness.spawn_preset("button-round", Pose::from_position(vec3(2.9, 0.02, -2.9)));
    harness.host.add_script("globalEvents.onObjectAction.add(() => {}); globalEvents.onPressed.add(() => {})", None);
    let startup_milliseconds = measure_milliseconds(|| bridge.run_until_idle(&mut harness.host, None));
    measurements.record("Starting a table script", startup_milliseconds);

    let batch_milliseconds = measure_median(9, |_| {
        for _ in 0..PRESSES_PER_BATCH {
            harness.host.apply_intent(ActorId::HOST, Intent::from_action(button, Action::Press)).unwrap();
        }
        harness.flush();
        measure_milliseconds(|| bridge.run_until_idle(&mut harness.host, None))
    });
    measurements.record("A script event, microseconds", batch_milliseconds * 1000.0 / f64::from(EVENTS_PER_BATCH));
}

/// Each of `script_count` tokens has a script of its own.
fn measure_object_script_startup(script_count: usize, measurements: &mut Measurements) {
    let mut harness = HostHarness::from_bundled_game("empty");
    for index in 0..script_count {
        let x = (index % TOKENS_PER_ROW) as f32 * TOKEN_SPACING_FEET;
        let z = (index / TOKENS_PER_ROW) as f32 * TOKEN_SPACING_FEET;
        let position = json!({ "x": x, "y": 0.01, "z": z });
        let metadata = json!({ "scriptId": index.to_string() });
        harness.spawn_object(json!({ "kind": "token", "position": position, "metadata": metadata }));
    }
    let code =
        ScriptCode::Compiled("let n = 0; refObject.onDropped.add(() => world.log(refObject.name + n++));".into());
    let scripts = (0..script_count).map(|id| Script { id: id.to_string(), name: id.to_string(), code: code.clone() });
    let mut game = harness.host.table().to_game();
    game.script_set = ScriptSet { scripts: scripts.collect(), ..ScriptSet::default() }.into();
    let startup_milliseconds = measure_median(5, |_| {
        harness.host.load_game(game.clone());
        measure_milliseconds(|| ScriptBridge::new(None, false).run_until_idle(&mut harness.host, None))
    });
    measurements.record("Starting 5, 50 or 500 object scripts", startup_milliseconds);
}
