//! Measures the time to give an imported model its collider, and the size of the result.

#[allow(dead_code)]
#[path = "../../tests/all/colliders/models.rs"]
mod models;

use crate::support::files::write_file;
use crate::{is_part_requested, measure_cpu_milliseconds, measure_median};
use baize::pack::Pack;
use baize::table::{CustomCollider, PieceDefinition};
use models::{Triangles, create_bowl, create_cup, create_dimpled_board, create_ring, create_scan, encode_model};
use serde_json::{Value, json};
use std::sync::Arc;

/// Returns the median milliseconds to open a pack of one loose `model` with `physics`, and the piece's definition.
fn measure_model(model: &Triangles, physics: Value) -> (f64, Arc<PieceDefinition>) {
    let directory = tempfile::tempdir().unwrap();
    let metadata = json!({ "customModelAssetId": "model.glb" });
    let object = json!({ "id": "model", "kind": "custom", "position": {}, "physics": physics, "metadata": metadata });
    write_file(directory.path(), "diceytable.mod.json", r#"{"name":"Model","entry":{"setup":"setup.json"}}"#);
    write_file(directory.path(), "setup.json", json!({ "objects": [object] }).to_string());
    write_file(directory.path(), "model.glb", encode_model(model));
    let mut pack = None;
    let milliseconds = measure_median(3, |_| measure_cpu_milliseconds(|| pack = Some(Pack::open(directory.path()))));
    (milliseconds, pack.unwrap().unwrap().game.entities().next().unwrap().data.definition.clone())
}

pub(crate) fn measure_colliders() {
    let models = [
        ("ring", create_ring()),
        ("cup", create_cup()),
        ("bowl", create_bowl(24)),
        ("board", create_dimpled_board(7)),
        ("scan", create_scan()),
    ];
    println!("| Model | Triangles | CPU ms to open | With a box collider | Hulls | kB in a save |");
    println!("|---|--:|--:|--:|--:|--:|");
    for (name, model) in models.iter().filter(|(name, _)| is_part_requested(name)) {
        let (milliseconds, definition) = measure_model(model, json!({}));
        let (box_milliseconds, _) = measure_model(model, json!({ "collisionShape": "box" }));
        let hull_count =
            if let Some(CustomCollider::Hulls(hulls)) = &definition.physics.collider { hulls.len() } else { 1 };
        let kilobytes = serde_json::to_vec(&definition).unwrap().len() / 1000;
        println!(
            "| {name} | {} | {milliseconds:.1} | {box_milliseconds:.1} | {hull_count} | {kilobytes} |",
            model.len()
        );
    }
}
