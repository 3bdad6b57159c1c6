//! Each module uses only what its layer allows, and no two files import each other.

mod imports;

use imports::SourceTree;
use std::collections::BTreeSet;
use std::path::Path;

/// Each module, and the modules that it may use. Each may use only those above it, which `*` stands for.
/// A file belongs to the longest entry that its path starts with.
const ALLOWED_DEPENDENCIES: &[(&str, &str)] = &[
    ("table", ""),
    ("protocol", "table"),
    ("input", "table"),
    ("draw", "table"),
    ("pack", "table"),
    ("inference", "pack"),
    ("script::modules", "table pack"),
    ("import", "table pack inference script::modules"),
    ("storage", "table protocol pack import"),
    ("texture", "table pack storage"),
    ("physics", "table"),
    ("script::messages", "table pack"),
    ("script", "table pack inference script::modules import script::messages"),
    ("host", "table protocol physics script::messages"),
    ("session", "table protocol host"),
    ("replica", "table protocol physics"),
    ("procedural", "table input draw pack texture"),
    ("view", "table protocol input draw pack procedural replica"),
    ("gesture", "table protocol input replica"),
    ("client::settings", "table input"),
    ("ui", "table protocol input draw pack replica view client::settings"),
    ("client", "table protocol input draw replica procedural view gesture ui"),
    ("render", "table draw pack texture"),
    ("audio", "table protocol pack"),
    ("xr", "table input draw render"),
    ("desktop", "table input draw render"),
    ("net", "table protocol"),
    ("platform", ""),
    ("diagnostics", "table protocol platform"),
    ("installer", "table pack import storage net"),
    ("json_lines", "table input import"),
    ("app", "*"),
    ("sim", "table protocol input pack import storage host replica client json_lines app"),
    ("cli", "*"),
    ("android", "storage xr app cli"),
];

/// Each library or keyword that only some top-level modules may name.
const RESTRICTED_NAMES: [(&str, &str); 12] = [
    ("openxr", "xr android"),
    ("wgpu", "render xr desktop app"),
    ("winit", "desktop"),
    ("cpal", "audio"),
    ("parry3d", "physics pack"),
    ("std::net", "net cli"),
    ("iroh", "net"),
    ("std::time", "script render audio xr desktop net storage diagnostics app android"),
    ("SysRng", "app"),
    ("unsafe", "xr script platform android"),
    ("rquickjs", "script"),
    ("rten", "inference"),
];

fn read_own_source() -> SourceTree {
    SourceTree::read(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"))
}

/// Returns the entry of [`ALLOWED_DEPENDENCIES`] with the longest name that `module_path` starts with.
fn find_entry(module_path: &[String]) -> (&'static str, &'static str) {
    let path = module_path.join("::") + "::";
    let matching = ALLOWED_DEPENDENCIES.iter().filter(|(name, _)| path.starts_with(&format!("{name}::")));
    *matching.max_by_key(|(name, _)| name.len()).unwrap_or_else(|| panic!("{path} is not in the design"))
}

fn list_mutual_imports(tree: &SourceTree) -> Vec<String> {
    let dependencies = tree.list_dependencies();
    let mutual =
        dependencies.iter().filter(|(from, to)| from < to && dependencies.contains(&(to.clone(), from.clone())));
    mutual.map(|(from, to)| format!("{} and {}", from.join("::"), to.join("::"))).collect()
}

#[test]
fn no_module_uses_one_that_the_design_forbids() {
    let find_index = |module| ALLOWED_DEPENDENCIES.iter().position(|(name, _)| *name == module);
    let tree = read_own_source();
    let mut violations = BTreeSet::new();
    for (from, to) in tree.list_dependencies().iter().filter(|(_, to)| !to.is_empty()) {
        let (user, allowed) = find_entry(from);
        let (used, _) = find_entry(to);
        let is_listed = allowed.split_whitespace().any(|name| name == used || name == "*");
        let is_above = find_index(used) < find_index(user);
        if user != used && !(is_listed && is_above) {
            violations.insert(format!("{user} uses {used}"));
        }
    }
    for (name, allowed_users) in RESTRICTED_NAMES {
        let users = tree.find_users(name);
        assert!(!users.is_empty(), "nothing uses {name}");
        let forbidden_users =
            users.into_iter().filter(|user| !allowed_users.split(' ').any(|allowed| allowed == *user));
        violations.extend(forbidden_users.map(|user| format!("{user} uses {name}")));
    }
    assert_eq!(violations, BTreeSet::new());
}

#[test]
fn no_two_files_import_each_other() {
    assert_eq!(list_mutual_imports(&read_own_source()), [""; 0]);
}

#[test]
fn a_mutual_import_is_found_through_a_reexport() {
    let directory = tempfile::tempdir().unwrap();
    for (path, source) in [
        ("lib.rs", "mod first;\nmod second;"),
        ("first/mod.rs", "mod inner;\npub use inner::{\n    Left,\n};"),
        ("first/inner.rs", "use crate::second::{self, Right as Other};\npub struct Left;"),
        ("second.rs", "pub struct Right(crate::first::Left);"),
    ] {
        crate::support::write_file(directory.path(), path, source);
    }
    assert_eq!(list_mutual_imports(&SourceTree::read(directory.path())), ["first::inner and second"]);
}
