//! Scripts and mods import other files of their pack.

use crate::support::sim::{SimHarness, create_action_request, parse_console_lines};
use crate::support::{create_baize_command, write_file, write_pack, xyz};
use baize::import::MANIFEST_FILE_NAME;
use serde_json::json;
use tempfile::TempDir;

/// Writes a pack of `files`, the first of which is its scene script.
fn write_script_pack(files: &[(&str, &str)]) -> TempDir {
    let directory = tempfile::tempdir().unwrap();
    write_pack(
        directory.path(),
        &json!({ "scripts": [{ "id": "main", "path": files[0].0 }], "sceneScriptIds": ["main"] }),
    );
    for (path, text) in files {
        write_file(directory.path(), path, text);
    }
    directory
}

/// Opens `pack`, and returns the console lines of its start too.
fn start_sim(pack: &TempDir) -> (SimHarness, Vec<String>) {
    let mut sim = SimHarness::open(pack.path().to_str().unwrap(), 1);
    let lines = parse_console_lines(&sim.advance_time(0.1));
    (sim, lines)
}

fn run_files(files: &[(&str, &str)]) -> Vec<String> {
    start_sim(&write_script_pack(files)).1
}

fn run_check(pack: &TempDir) -> String {
    String::from_utf8(create_baize_command(&["check"]).arg(pack.path()).output().unwrap().stdout).unwrap()
}

#[test]
fn every_form_of_import_and_export_works() {
    let main = r#"import greet, { count, increment as bump, "odd name" as odd, Suit, type Card } from "../lib";
        import * as all from "../lib/index.js";
        import Shape from "./Shape.mjs";
        import data, { size } from "../data/board.json" with { type: "json" };
        import type { Missing } from "./nowhere";
        import "./effect";
        const card: Card = { count }
        bump()
        world.log(greet(), card, count, odd, Suit.Clubs, new Shape().corners, data.rows[1], size, Object.keys(all).join());
        world.log(all.nested.first, all.second, ((count) => count)(7), (await import("./late")).default);"#;
    let index = r#"export * from "./counter";
        export * as nested from "./pair";
        export { second, default, Card } from "./pair";
        import { first } from "./pair";
        export { first as "odd name" };"#;
    let counter =
        "export let count = 0;\nexport function increment(): void { count++; }\nexport enum Suit { Clubs = 4 }";
    let pair = "export interface Card {}\nexport const [first, { second }] = [1, { second: 2 }];\nexport default function () { return 'hi'; }";
    let pack = write_script_pack(&[
        ("scripts/main.ts", main),
        ("scripts/shape.mjs", "export default class { corners = 3 }\n(() => {})()"),
        ("scripts/effect.js", "world.log('effect', this);"),
        ("scripts/late.ts", "world.log('late');\nexport default 6 * 7"),
        ("lib/index.ts", index),
        ("lib/counter.ts", counter),
        ("lib/pair.ts", pair),
        ("data/board.json", "\u{feff}{\"size\": 8, \"rows\": [\"a\", \"b\"]}"),
    ]);
    let expected = [
        "effect undefined",
        r#"hi {"count":0} 1 1 4 3 b 8 Suit,count,default,increment,nested,odd name,second"#,
        "late",
        "1 2 7 42",
    ];
    assert_eq!(start_sim(&pack).1, expected);
    assert!(run_check(&pack).ends_with(" 0 problems\n"));
}

#[test]
fn modules_in_a_cycle_run_once_in_order_and_can_call_each_others_functions() {
    let lines = run_files(&[
        (
            "a.js",
            "import { isOdd } from './b.js';\nimport './c';\nexport function isEven(n) { return n === 0 || isOdd(n - 1); }\nworld.log('a', isEven(4));",
        ),
        (
            "b.js",
            "import { isEven } from './a.js';\nimport './c';\nexport function isOdd(n) { return n > 0 && isEven(n - 1); }\nworld.log('b', isOdd(3));",
        ),
        ("c.js", "world.log('c');"),
    ]);
    assert_eq!(lines, ["c", "b true", "a true"]);
}

#[test]
fn an_importer_waits_for_a_top_level_await() {
    let lines = run_files(&[
        ("main.ts", "import { saved } from './slow';\nworld.log(saved);"),
        ("slow.ts", "await (world.setSavedData('kept'));\nexport const saved = await world.getSavedData();"),
    ]);
    assert_eq!(lines, ["kept"]);
}

#[test]
fn table_scripts_share_a_module_while_each_piece_has_its_own_instance_and_a_mod_has_its_own_modules() {
    let pack = write_script_pack(&[
        (
            "piece.ts",
            "import { takeNumber } from './numbers';\nconst number = takeNumber();\nworld.log(refObject.id, number);",
        ),
        ("numbers.ts", "let last = 0;\nexport const takeNumber = () => ++last;"),
        (
            "mod.js",
            "import { takeNumber } from './numbers';\nexport function setup(api) { api.log('mod ' + takeNumber()); }",
        ),
    ]);
    let objects = ["a", "b"].map(
        |id| json!({ "id": id, "kind": "token", "position": xyz(0.0, 0.1, 0.0), "metadata": { "scriptId": "piece" } }),
    );
    let inline = json!({ "id": "inline", "compiled": "import { takeNumber } from './numbers'; world.log('inline', takeNumber());" });
    let scripts = json!([{ "id": "piece", "path": "piece.ts" }, inline]);
    write_pack(pack.path(), &json!({ "objects": objects, "scripts": scripts, "sceneScriptIds": ["inline"] }));
    write_file(pack.path(), MANIFEST_FILE_NAME, r#"{"entry":{"setup":"setup.json","script":"mod.js"}}"#);
    let (mut sim, lines) = start_sim(&pack);
    assert_eq!(lines, ["inline 1", "a 2", "b 3", "mod 1"]);
    assert_eq!(sim.add_table_script("import { takeNumber } from './numbers';\nworld.log(takeNumber());"), ["4"]);
}

#[test]
fn a_diagnostic_names_the_file_and_the_line_that_threw() {
    let main = "import {\n  fail,\n} from './lib/fail';\ntype Unused = 1;\nglobalEvents.onObjectAction.add(fail);\nnull.property;";
    let library = "interface Unused {\n  field: 1;\n}\nexport function fail(): void {\n  throw new Error('failed');\n}";
    let (mut sim, lines) = start_sim(&write_script_pack(&[("main.ts", main), ("lib/fail.ts", library)]));
    assert_eq!(lines, ["[load] main.ts:6: TypeError: cannot read property 'property' of null"]);
    sim.spawn_object("t", "token", 0.0, json!({}));
    let reply = sim.expect_ok(create_action_request("host", "t", "lock"));
    assert_eq!(parse_console_lines(&reply), ["[handler] lib/fail.ts:5: Error: failed"]);
}

#[test]
fn what_cannot_be_imported_is_reported_by_check_and_at_the_start() {
    for (library, expected) in [
        (
            "\nimport './missing';",
            r#"lib.ts:2: cannot import "./missing": the pack has no TypeScript, JavaScript or JSON file missing"#,
        ),
        ("import './notes.txt';", r#"lib.ts:1: cannot import "./notes.txt": the pack has no TypeScript"#),
        ("import '../outside';", r#"lib.ts:1: cannot import "../outside": the path leads outside the pack"#),
        ("import 'lodash';", r#"lib.ts:1: cannot import "lodash": only a file of the pack can be imported"#),
        (
            "type T = 1;\nimport { size } from './main';\nsize;",
            r#"lib.ts:2: cannot import "./main": main.ts has no export named "size""#,
        ),
        ("import './broken.json';", "broken.json:2: it is not valid JSON"),
        ("import './broken.js';", "broken.js:2: SyntaxError"),
        ("type T = 1;\nimport('./' + 'main');", "lib.ts:2: SyntaxError: the path of import() must be a string literal"),
        ("import.meta.url;", "lib.ts:1: SyntaxError: import.meta is not supported"),
    ] {
        let pack = write_script_pack(&[
            ("main.ts", "import './lib';\nworld.log('started');"),
            ("lib.ts", library),
            ("notes.txt", ""),
            ("broken.json", "{\n,}"),
            ("broken.js", "\nconst = 1;"),
        ]);
        let (_, lines) = start_sim(&pack);
        assert!(
            matches!(&lines[..], [line] if line.starts_with(&format!("[load] {expected}"))),
            "{expected}: {lines:?}"
        );
        let report = run_check(&pack);
        assert!(report.contains(&format!("the script {expected}")) && report.ends_with(" 1 problems\n"), "{report}");
    }
}

#[test]
fn a_change_to_an_imported_file_is_reloaded_and_a_save_needs_no_file() {
    let pack = write_script_pack(&[
        ("main.ts", "import { SIZE } from './size';\nworld.log(SIZE);"),
        ("size.ts", "export const SIZE = 5;"),
    ]);
    let (mut sim, lines) = start_sim(&pack);
    assert_eq!(lines, ["5"]);
    write_file(pack.path(), "size.ts", "export const OTHER = 6;");
    assert!(sim.expect_error(json!({ "op": "reload" })).contains("size.ts has no export named \"SIZE\""));
    write_file(pack.path(), "size.ts", "export const SIZE = 70;");
    assert_eq!(parse_console_lines(&sim.expect_ok(json!({ "op": "reload" }))), ["70"]);

    let path = pack.path().join("game.baize");
    sim.expect_ok(json!({ "op": "save", "path": path }));
    std::fs::remove_file(pack.path().join("size.ts")).unwrap();
    assert_eq!(parse_console_lines(&SimHarness::new().expect_ok(json!({ "op": "load", "path": path }))), ["70"]);
}

#[test]
fn javascript_that_only_mentions_the_keywords_is_not_a_module_whatever_its_size() {
    let code = "// import and export\nundeclared = 010; with (Math) world.log(max(undeclared, 1));";
    assert_eq!(run_files(&[("main.js", code)]), ["8"]);
    let padding = format!("/* {} */\n", " ".repeat(600 << 10));
    let pack = write_script_pack(&[("main.js", &format!("{padding}{code}"))]);
    assert_eq!(start_sim(&pack).1, ["8"]);
    assert!(run_check(&pack).ends_with(" 0 problems\n"));
    write_file(pack.path(), "main.js", format!("{padding}const = 1;"));
    assert!(run_check(&pack).contains("the script main.js:2: SyntaxError"));
}
