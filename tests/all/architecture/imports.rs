//! Finds which source file defines each item that another one imports. It reads text, and relies on rustfmt's layout.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

/// A module's path from the crate root.
pub(super) type ModulePath = Vec<String>;

struct Import {
    path: Vec<String>,
    /// The name that the import is known by in its module.
    name: String,
    is_reexport: bool,
}

struct Module {
    /// Without comments.
    source: String,
    imports: Vec<Import>,
}

pub(super) struct SourceTree(BTreeMap<ModulePath, Module>);

fn is_identifier_character(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// Flattens the tree of a `use` declaration.
fn parse_use_tree(tree: &str, is_reexport: bool) -> Vec<Import> {
    let mut imports = Vec::new();
    let mut group_prefixes = vec![Vec::new()];
    for token in tree.split_inclusive(['{', '}', ',', ';']) {
        let text = token.trim_end_matches(['{', '}', ',', ';']).trim();
        let (text, alias) = text.split_once(" as ").map_or((text, None), |(text, alias)| (text, Some(alias)));
        let mut path: Vec<String> = group_prefixes.last().unwrap().clone();
        path.extend(text.split("::").filter(|segment| !["", "self"].contains(segment)).map(String::from));
        if token.ends_with('{') {
            group_prefixes.push(path);
            continue;
        }
        if !text.is_empty() {
            imports.push(Import { name: alias.unwrap_or(path.last().unwrap()).into(), path, is_reexport });
        }
        if token.ends_with('}') {
            group_prefixes.pop();
        }
    }
    imports
}

impl Module {
    fn parse(text: &str) -> Self {
        let text = text.split("#[cfg(test)]").next().unwrap();
        let mut module = Self { source: String::new(), imports: Vec::new() };
        let mut lines = text.lines().map(|line| line.split("//").next().unwrap().trim());
        while let Some(line) = lines.next() {
            let Some((visibility, tree)) = line
                .split_once("use ")
                .filter(|(start, _)| start.is_empty() || (start.starts_with("pub") && start.matches(' ').count() == 1))
            else {
                module.source += &format!("{line}\n");
                continue;
            };
            let mut tree = tree.to_owned();
            while !tree.ends_with(';') {
                tree += lines.next().unwrap();
            }
            module.imports.extend(parse_use_tree(&tree, !visibility.is_empty()));
        }
        module
    }
}

impl SourceTree {
    pub(super) fn read(source_directory: &Path) -> Self {
        let mut modules = BTreeMap::new();
        let mut pending = vec![source_directory.to_owned()];
        while let Some(path) = pending.pop() {
            if path.is_dir() {
                pending.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
                continue;
            }
            let relative_path = path.strip_prefix(source_directory).unwrap().with_extension("");
            let segments = relative_path.iter().map(|segment| segment.to_str().unwrap().to_owned());
            let module_path = segments.filter(|segment| segment != "mod" && segment != "lib").collect();
            modules.insert(module_path, Module::parse(&std::fs::read_to_string(path).unwrap()));
        }
        Self(modules)
    }

    /// Returns the module that defines what `path` names in `module`, following re-exports.
    fn resolve(&self, module: &[String], path: &[String], is_first_segment: bool) -> Option<ModulePath> {
        let Some((first, rest)) = path.split_first() else { return Some(module.to_vec()) };
        let child = [module, std::slice::from_ref(first)].concat();
        let import = self.0[module].imports.iter().find(|import| import.name == *first && import.path[0] != *first);
        match first.as_str() {
            "crate" => self.resolve(&[], rest, false),
            "super" => self.resolve(&module[..module.len() - 1], rest, false),
            _ if self.0.contains_key(&child) && (import.is_none() || !rest.is_empty()) => {
                self.resolve(&child, rest, false)
            }
            _ => match import {
                Some(import) => self.resolve(module, &[&import.path, rest].concat(), true),
                // A first segment that is neither a child nor an import is another crate, or a local item.
                None => (!is_first_segment).then(|| module.to_vec()),
            },
        }
    }

    /// Each pair of a module and another whose items it names. A re-export alone is no use.
    pub(super) fn list_dependencies(&self) -> BTreeSet<(ModulePath, ModulePath)> {
        let mut dependencies = BTreeSet::new();
        for (module_path, module) in &self.0 {
            let imported = module.imports.iter().filter(|import| !import.is_reexport).map(|import| import.path.clone());
            let tokens = module.source.split(|character| !is_identifier_character(character) && character != ':');
            let qualified = tokens.filter(|token| token.contains("::") && token.starts_with(char::is_lowercase));
            for path in imported.chain(qualified.map(|token| token.split("::").map(String::from).collect())) {
                let target = self.resolve(module_path, &path, true).filter(|target| target != module_path);
                dependencies.extend(target.map(|target| (module_path.clone(), target)));
            }
        }
        dependencies
    }

    /// The top-level modules in whose code or imports `name` occurs.
    pub(super) fn find_users(&self, name: &str) -> BTreeSet<&str> {
        let is_user = |module: &Module| {
            module.source.contains(name) || module.imports.iter().any(|import| import.path.join("::").contains(name))
        };
        self.0.iter().filter(|(_, module)| is_user(module)).filter_map(|(path, _)| Some(&**path.first()?)).collect()
    }
}
