//! Follows a script's imports, checks that each imported name exists, and generates the code of each module.

use super::resolve::{read_script_code, resolve_import};
use super::syntax::{
    DEFAULT_VARIABLE, IMPORT_FUNCTION, ModuleSyntax, Request, format_namespace_variable, format_property,
    may_have_module_syntax, rewrite_module,
};
use super::transpile::{TranspileError, check_source_size, transpile_typescript};
use crate::pack::{AssetSource, lowercase_extension, normalize_path};
use crate::table::{Script, ScriptCode};
use serde::de::IgnoredAny;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

const MAX_FILE_COUNT: usize = 500;
/// The limit on the sum of a script's files.
const MAX_TOTAL_BYTES: usize = 16 << 20;

/// A problem in one file of a script, which keeps the script from starting.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("the script {file_name}{}: {message}", line.map_or(String::new(), |line| format!(":{line}")))]
pub struct SourceError {
    pub file_name: String,
    /// Counted from one.
    pub line: Option<usize>,
    pub message: String,
}

impl SourceError {
    pub(crate) fn new(file_name: &str, line: Option<usize>, message: impl ToString) -> Self {
        Self { file_name: file_name.into(), line, message: message.to_string() }
    }
}

/// One file of a [`Program::Modules`].
pub(crate) struct LinkedModule {
    /// The normalized path, which identifies the module among those of all scripts. Empty if it has none.
    pub key: String,
    pub file_name: String,
    /// A generator function, which `assets/scripts/modules.ts` describes.
    pub code: String,
    /// The source line of each line of `code`, both counted from zero. Empty if they are the same.
    pub source_lines: Vec<u32>,
    /// For each request, the index of its module.
    pub requested_modules: Vec<usize>,
    /// The indices of the modules that must run before this one.
    pub dependencies: Vec<usize>,
}

/// A script as JavaScript.
pub(crate) enum Program {
    /// The body of a function, with lines as in [`LinkedModule::source_lines`].
    Plain { code: Arc<str>, source_lines: Vec<u32> },
    /// The script's own file comes first.
    Modules(Vec<LinkedModule>),
}

/// A file whose types have been removed, and whose module syntax has been rewritten.
struct ParsedFile {
    syntax: ModuleSyntax,
    is_module: bool,
    source_lines: Vec<u32>,
}

/// Returns the source line, counted from one, of the line `line_index` of transpiled code.
fn map_line(source_lines: &[u32], line_index: usize) -> usize {
    source_lines.get(line_index).map_or(line_index, |&source_index| source_index as usize) + 1
}

/// The value is the default export, and each key of an object is a named one.
fn parse_json_file(file_name: &str, text: &str) -> Result<ParsedFile, SourceError> {
    if let Err(error) = serde_json::from_str::<IgnoredAny>(text) {
        return Err(SourceError::new(file_name, Some(error.line()), format!("it is not valid JSON: {error}")));
    }
    let keys = serde_json::from_str::<BTreeMap<String, IgnoredAny>>(text).unwrap_or_default().into_keys();
    let mut exports: Vec<_> = keys.map(|key| (key.clone(), format_property(DEFAULT_VARIABLE, &key))).collect();
    exports.push(("default".into(), DEFAULT_VARIABLE.into()));
    let code = format!("const {DEFAULT_VARIABLE} = JSON.parse({});", serde_json::Value::from(text));
    let syntax = ModuleSyntax { code, exports, ..ModuleSyntax::default() };
    Ok(ParsedFile { syntax, is_module: true, source_lines: Vec::new() })
}

/// `file.id` is its path. Without `is_imported`, JavaScript that is no module is left for the runtime to parse.
fn parse_file(file: &Script, is_imported: bool) -> Result<ParsedFile, SourceError> {
    let convert_error = |error: TranspileError| SourceError::new(&file.name, error.line(), error);
    let (code, source_lines) = match &file.code {
        ScriptCode::Source(text) if is_imported && lowercase_extension(&file.id) == "json" => {
            return parse_json_file(&file.name, text);
        }
        ScriptCode::Source(text) => {
            let transpiled = transpile_typescript(text).map_err(convert_error)?;
            (transpiled.code, transpiled.source_lines)
        }
        ScriptCode::Compiled(text) => (text.to_string(), Vec::new()),
        ScriptCode::Missing(reason) => return Err(SourceError::new(&file.name, None, reason)),
        ScriptCode::Modules(_) => return Err(SourceError::new(&file.name, None, "its list of files is invalid")),
    };
    let has_module_statement = || code.lines().any(|line| line.starts_with("import ") || line.starts_with("export "));
    let is_known_module = is_imported || has_module_statement();
    let size_check = if let ScriptCode::Compiled(text) = &file.code { check_source_size(text) } else { Ok(()) };
    let mut module_syntax = None;
    if is_known_module || (size_check.is_ok() && may_have_module_syntax(&code)) {
        module_syntax = size_check.and_then(|()| rewrite_module(&code, is_known_module)).map_err(|error| {
            SourceError::new(&file.name, error.line().map(|line| map_line(&source_lines, line - 1)), error)
        })?;
    }
    let is_module = module_syntax.is_some();
    let syntax = module_syntax.unwrap_or(ModuleSyntax { code, ..ModuleSyntax::default() });
    Ok(ParsedFile { syntax, is_module, source_lines })
}

/// Where imported files come from.
#[derive(Clone, Copy)]
enum FileSource<'a> {
    Pack(&'a AssetSource),
    Embedded(&'a [Script]),
}

/// A script's files, as far as they have been found. Each vector is in the same order.
struct ModuleGraph {
    /// The id of each is its path.
    files: Vec<Script>,
    parsed_files: Vec<ParsedFile>,
    /// For each request of each file, the index of the file that it names.
    requested_files: Vec<Vec<usize>>,
}

impl ModuleGraph {
    fn new(entry: Script) -> Self {
        Self { files: vec![entry], parsed_files: Vec::new(), requested_files: Vec::new() }
    }

    fn create_import_error(&self, file_index: usize, request: &Request, cause: impl std::fmt::Display) -> SourceError {
        let line = map_line(&self.parsed_files[file_index].source_lines, request.line_index);
        let message = format!("cannot import {:?}: {cause}", request.specifier);
        SourceError::new(&self.files[file_index].name, Some(line), message)
    }

    /// Adds every file that the first one imports, directly or not. It stops at the first problem.
    fn follow_imports(&mut self, source: FileSource) -> Result<(), SourceError> {
        let embedded_files: HashMap<String, &Script> = match source {
            FileSource::Embedded(files) => files.iter().map(|file| (normalize_path(&file.id), file)).collect(),
            FileSource::Pack(_) => HashMap::new(),
        };
        let has_file = |path: &str| match source {
            FileSource::Pack(files) => files.has_file(path),
            FileSource::Embedded(_) => embedded_files.contains_key(&normalize_path(path)),
        };
        let mut indices_by_key = HashMap::from([(normalize_path(&self.files[0].id), 0)]);
        let mut total_bytes = 0;
        while let Some(file) = self.files.get(self.parsed_files.len()) {
            let file_index = self.parsed_files.len();
            self.parsed_files.push(parse_file(file, file_index > 0)?);
            let mut requested_files = Vec::new();
            for request in &self.parsed_files[file_index].syntax.requests {
                let path = resolve_import(&self.files[file_index].id, &request.specifier, has_file)
                    .map_err(|error| self.create_import_error(file_index, request, error))?;
                let key = normalize_path(&path);
                let index = *indices_by_key.entry(key.clone()).or_insert(self.files.len());
                if index == self.files.len() {
                    let code = match source {
                        FileSource::Pack(files) => read_script_code(files, &path),
                        FileSource::Embedded(_) => embedded_files[&key].code.clone(),
                    };
                    total_bytes += code.list_texts().iter().map(|text| text.len()).sum::<usize>();
                    self.files.push(Script { id: path.clone(), name: path, code });
                }
                if self.files.len() > MAX_FILE_COUNT || total_bytes > MAX_TOTAL_BYTES {
                    let cause =
                        format!("a script may have {MAX_FILE_COUNT} files, of {} MiB in all", MAX_TOTAL_BYTES >> 20);
                    return Err(self.create_import_error(file_index, request, cause));
                }
                requested_files.push(index);
            }
            self.requested_files.push(requested_files);
        }
        Ok(())
    }

    /// Yields each request of the file `file_index`, with the index of the file that it names.
    fn list_requests(&self, file_index: usize) -> impl Iterator<Item = (&Request, usize)> {
        self.parsed_files[file_index].syntax.requests.iter().zip(self.requested_files[file_index].iter().copied())
    }

    /// Returns, for each file, the expression that reads each of its exports. A name that is passed on and does not
    /// exist is omitted, because in TypeScript it may be that of a type.
    fn resolve_exports(&self) -> Vec<BTreeMap<String, String>> {
        let mut exports: Vec<BTreeMap<String, String>> =
            self.parsed_files.iter().map(|file| file.syntax.exports.iter().cloned().collect()).collect();
        let mut importers = vec![Vec::new(); exports.len()];
        for file_index in 0..exports.len() {
            for (request_index, (request, requested_index)) in self.list_requests(file_index).enumerate() {
                importers[requested_index].push((file_index, request_index, request));
            }
        }
        let mut pending: Vec<(usize, String)> = Vec::new();
        for (file_index, names) in exports.iter().enumerate() {
            pending.extend(names.keys().map(|name| (file_index, name.clone())));
        }
        while let Some((exporter_index, name)) = pending.pop() {
            for &(file_index, request_index, request) in &importers[exporter_index] {
                let expression = || format_property(&format_namespace_variable(request_index), &name);
                // A name that is listed takes precedence over one from `export *`.
                for (_, new_name) in request.reexports.iter().filter(|(old_name, _)| *old_name == name) {
                    if exports[file_index].insert(new_name.clone(), expression()).is_none() {
                        pending.push((file_index, new_name.clone()));
                    }
                }
                if request.reexports_all && name != "default" && !exports[file_index].contains_key(&name) {
                    exports[file_index].insert(name.clone(), expression());
                    pending.push((file_index, name.clone()));
                }
            }
        }
        exports
    }

    fn link_module(
        &self,
        file_index: usize,
        exports: &[BTreeMap<String, String>],
    ) -> Result<LinkedModule, SourceError> {
        for (request, requested_index) in self.list_requests(file_index) {
            if let Some(name) = request.imported_names.iter().find(|name| !exports[requested_index].contains_key(*name))
            {
                let cause = format!("{} has no export named {name:?}", self.files[requested_index].name);
                return Err(self.create_import_error(file_index, request, cause));
            }
        }
        let ParsedFile { syntax, source_lines, .. } = &self.parsed_files[file_index];
        let modifier = if syntax.has_top_level_await { "async " } else { "" };
        let namespaces = (0..syntax.requests.len()).map(format_namespace_variable).collect::<Vec<_>>().join(", ");
        let format_getter =
            |(name, expression): (&String, &String)| format!("{}: () => {expression},", format_property("", name));
        let getters: String = exports[file_index].iter().map(format_getter).collect();
        let code = format!(
            "{modifier}function* (__export, {IMPORT_FUNCTION}, __modules) {{\"use strict\"; \
            const [{namespaces}] = __modules; __export({{{getters}}}); yield; {}\n}}",
            syntax.code
        );
        let static_requests = self.list_requests(file_index).filter(|(request, _)| !request.is_dynamic);
        Ok(LinkedModule {
            key: normalize_path(&self.files[file_index].id),
            file_name: self.files[file_index].name.clone(),
            code,
            source_lines: source_lines.clone(),
            requested_modules: self.requested_files[file_index].clone(),
            dependencies: static_requests.map(|(_, index)| index).collect(),
        })
    }
}

/// Returns `script` with the files that it imports from `files` in its code. `path` is that of its own file, or empty
/// if it is inline. A problem is left for [`link_script`], which meets it again.
pub fn embed_imports(script: Script, path: &str, files: &AssetSource) -> Script {
    if !script.code.list_texts().into_iter().any(may_have_module_syntax) {
        return script;
    }
    let mut graph = ModuleGraph::new(Script { id: path.into(), ..script.clone() });
    if let Err(error) = graph.follow_imports(FileSource::Pack(files)) {
        tracing::debug!(error.line, "a script does not link");
    }
    match graph.parsed_files.first() {
        Some(entry) if entry.is_module => Script { code: ScriptCode::Modules(graph.files.into()), ..script },
        _ => script,
    }
}

/// Converts `script` to JavaScript. If its imports have not been embedded, they are read from the root of `files`.
pub(crate) fn link_script(script: &Script, files: Option<&AssetSource>) -> Result<Program, SourceError> {
    let (entry, source) = match &script.code {
        ScriptCode::Modules(embedded) if let Some(entry) = embedded.first() => {
            (entry.clone(), FileSource::Embedded(embedded))
        }
        _ => {
            (Script { id: String::new(), ..script.clone() }, files.map_or(FileSource::Embedded(&[]), FileSource::Pack))
        }
    };
    let mut graph = ModuleGraph::new(entry);
    graph.follow_imports(source)?;
    if !graph.parsed_files[0].is_module {
        let ParsedFile { syntax, source_lines, .. } = graph.parsed_files.remove(0);
        return Ok(Program::Plain { code: syntax.code.into(), source_lines });
    }
    let exports = graph.resolve_exports();
    let modules = (0..graph.files.len()).map(|file_index| graph.link_module(file_index, &exports));
    Ok(Program::Modules(modules.collect::<Result<_, _>>()?))
}
