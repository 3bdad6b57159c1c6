//! Lists what a JavaScript module imports and exports, and removes that syntax from its code.
//!
//! Each use of an imported name becomes a property of the other module's namespace, and so stays a live binding. Every
//! edit keeps the line breaks that it replaces, so line numbers do not change.

use super::transpile::{TranspileError, create_syntax_error, parse_program, run_with_parser_stack};
use oxc::allocator::Allocator;
use oxc::ast::AstKind;
use oxc::ast::ast::{
    Declaration, ExportDefaultDeclaration, ExportDefaultDeclarationKind, Expression, ImportDeclaration,
    ImportDeclarationSpecifier, Statement, StringLiteral,
};
use oxc::semantic::{Semantic, SemanticBuilder};
use oxc::span::{GetSpan, SourceType, Span};
use std::collections::HashMap;

/// The variable that holds a default export without a name.
pub(super) const DEFAULT_VARIABLE: &str = "__default";
/// The function that `import()` becomes. It takes an index into [`ModuleSyntax::requests`].
pub(super) const IMPORT_FUNCTION: &str = "__import";

/// One statement or expression that names another module.
pub(super) struct Request {
    pub specifier: String,
    /// Counted from zero.
    pub line_index: usize,
    /// True for `import()`, whose module runs only when it is called.
    pub is_dynamic: bool,
    /// The exports that are imported by name.
    pub imported_names: Vec<String>,
    /// Each export that is passed on, with its name in the other module and then in this one.
    pub reexports: Vec<(String, String)>,
    /// True for `export * from`.
    pub reexports_all: bool,
}

/// The output of [`rewrite_module`].
#[derive(Default)]
pub(super) struct ModuleSyntax {
    pub code: String,
    pub requests: Vec<Request>,
    /// The name of each export that is not passed on from a request, and the expression that reads it.
    pub exports: Vec<(String, String)>,
    pub has_top_level_await: bool,
}

/// Returns the variable that holds the namespace of the request `request_index`.
pub(super) fn format_namespace_variable(request_index: usize) -> String {
    format!("__module{request_index}")
}

/// Returns the expression that reads the property `name` of `object`.
pub(super) fn format_property(object: &str, name: &str) -> String {
    format!("{object}[{}]", serde_json::Value::from(name))
}

/// Returns false if `code` certainly has no module syntax, which spares most scripts a parse.
pub(super) fn may_have_module_syntax(code: &str) -> bool {
    let is_name_character = |character: char| character.is_alphanumeric() || character == '_' || character == '$';
    ["import", "export"].into_iter().flat_map(|keyword| code.match_indices(keyword)).any(|(index, keyword)| {
        !code[..index].ends_with(is_name_character) && !code[index + keyword.len()..].starts_with(is_name_character)
    })
}

/// Returns `None` if `code` neither imports nor exports. Unless `is_module`, it also does so if `code` does not parse,
/// as a plain script need not be valid as a module. The line of an error is that of `code`.
pub(super) fn rewrite_module(code: &str, is_module: bool) -> Result<Option<ModuleSyntax>, TranspileError> {
    run_with_parser_stack(code, || {
        let allocator = Allocator::default();
        let parsed = match parse_program(&allocator, code, SourceType::mjs()) {
            Err(_) if !is_module => return Ok(None),
            result => result?,
        };
        let built = SemanticBuilder::new().with_build_nodes(true).with_check_syntax_error(true).build(&parsed.program);
        let has_import_expression = built.semantic.nodes().iter().any(|node| is_import_expression(node.kind()));
        if !has_import_expression && !parsed.program.body.iter().any(Statement::is_module_declaration) {
            return Ok(None);
        }
        if let Some(diagnostic) = built.diagnostics.first() {
            let offset = diagnostic.labels.last().map(|label| label.offset() as usize);
            return Err(create_syntax_error(code, offset, &diagnostic.message));
        }
        let mut rewriter = Rewriter::new(code, &built.semantic);
        if let Some(hashbang) = &parsed.program.hashbang {
            rewriter.replace_span(hashbang.span, "");
        }
        for statement in &parsed.program.body {
            rewriter.rewrite_statement(statement);
        }
        rewriter.rewrite_expressions()?;
        Ok(Some(rewriter.finish()))
    })
}

/// An `import()` that names no file, such as that of a package, is left for the engine, which rejects it when it runs.
fn is_import_expression(kind: AstKind) -> bool {
    match kind {
        AstKind::ImportExpression(import) => match &import.source {
            Expression::StringLiteral(source) => source.value.as_str().is_some_and(|path| path.starts_with('.')),
            _ => true,
        },
        other => matches!(other, AstKind::ImportMeta(_)),
    }
}

struct Rewriter<'a> {
    code: &'a str,
    semantic: &'a Semantic<'a>,
    /// The offset of each line break in `code`.
    line_ends: Vec<usize>,
    edits: Vec<(Span, String)>,
    /// The expression that replaces each imported variable.
    imported_variables: HashMap<String, String>,
    syntax: ModuleSyntax,
}

impl<'a> Rewriter<'a> {
    fn new(code: &'a str, semantic: &'a Semantic<'a>) -> Self {
        Self {
            code,
            semantic,
            line_ends: code.match_indices('\n').map(|(offset, _)| offset).collect(),
            edits: Vec::new(),
            imported_variables: HashMap::new(),
            syntax: ModuleSyntax::default(),
        }
    }

    fn replace_span(&mut self, span: Span, text: &str) {
        self.edits.push((span, text.into()));
    }

    /// Adds the request that the code at `span` makes, and returns its index.
    fn add_request(&mut self, span: Span, source: &StringLiteral, is_dynamic: bool) -> usize {
        self.syntax.requests.push(Request {
            specifier: source.value.as_str().unwrap_or_default().into(),
            line_index: self.line_ends.partition_point(|&offset| offset < span.start as usize),
            is_dynamic,
            imported_names: Vec::new(),
            reexports: Vec::new(),
            reexports_all: false,
        });
        self.syntax.requests.len() - 1
    }

    /// Removes the statement at `span`, which requests `source`, and returns the index of the request.
    fn remove_request_statement(&mut self, span: Span, source: &StringLiteral) -> usize {
        self.replace_span(span, ";");
        self.add_request(span, source, false)
    }

    fn rewrite_statement(&mut self, statement: &Statement) {
        match statement {
            Statement::ImportDeclaration(import) => self.rewrite_import(import),
            Statement::ExportDefaultDeclaration(export) => self.rewrite_default_export(export),
            Statement::ExportDeclaration(export) => {
                self.replace_span(Span::new(export.span.start, export.declaration.span().start), ";");
                let identifiers = match &export.declaration {
                    Declaration::VariableDeclaration(variables) => variables
                        .declarations
                        .iter()
                        .flat_map(|variable| variable.id.get_binding_identifiers())
                        .collect(),
                    declaration => Vec::from_iter(declaration.id()),
                };
                let names = identifiers.iter().map(|identifier| identifier.name.to_string());
                self.syntax.exports.extend(names.map(|name| (name.clone(), name)));
            }
            Statement::ExportNamedDeclaration(export) => {
                self.replace_span(export.span, ";");
                for specifier in &export.specifiers {
                    self.syntax
                        .exports
                        .push((specifier.exported.name().to_string(), specifier.local.name().to_string()));
                }
            }
            Statement::ExportFromDeclaration(export) => {
                let index = self.remove_request_statement(export.span, &export.source);
                for specifier in &export.specifiers {
                    let names = (specifier.local.name().to_string(), specifier.exported.name().to_string());
                    self.syntax.requests[index].reexports.push(names);
                }
            }
            Statement::ExportAllDeclaration(export) => {
                let index = self.remove_request_statement(export.span, &export.source);
                match &export.exported {
                    Some(name) => self.syntax.exports.push((name.name().to_string(), format_namespace_variable(index))),
                    None => self.syntax.requests[index].reexports_all = true,
                }
            }
            _ => {}
        }
    }

    fn rewrite_import(&mut self, import: &ImportDeclaration) {
        let index = self.remove_request_statement(import.span, &import.source);
        let namespace = format_namespace_variable(index);
        let semantic = self.semantic;
        for specifier in import.specifiers.iter().flatten() {
            let imported_name = match specifier {
                ImportDeclarationSpecifier::ImportSpecifier(named) => Some(named.imported.name().to_string()),
                ImportDeclarationSpecifier::ImportDefaultSpecifier(_) => Some("default".into()),
                ImportDeclarationSpecifier::ImportNamespaceSpecifier(_) => None,
            };
            let expression = imported_name.as_ref().map_or(namespace.clone(), |name| format_property(&namespace, name));
            self.syntax.requests[index].imported_names.extend(imported_name);
            let variable = specifier.local();
            for reference in semantic.symbol_references(variable.symbol_id()) {
                let text = match semantic.nodes().parent_kind(reference.node_id()) {
                    AstKind::ObjectProperty(property) if property.shorthand => {
                        format!("{}: {expression}", variable.name)
                    }
                    _ => expression.clone(),
                };
                self.replace_span(semantic.reference_span(reference), &text);
            }
            self.imported_variables.insert(variable.name.to_string(), expression);
        }
    }

    fn rewrite_default_export(&mut self, export: &ExportDefaultDeclaration) {
        let declared_name = match &export.declaration {
            ExportDefaultDeclarationKind::FunctionDeclaration(function) => function.id.as_ref(),
            ExportDefaultDeclarationKind::ClassDeclaration(class) => class.id.as_ref(),
            _ => None,
        };
        let keywords = Span::new(export.span.start, export.declaration.span().start);
        match &export.declaration {
            _ if declared_name.is_some() => self.replace_span(keywords, ";"),
            // It stays a declaration, so that it is hoisted.
            ExportDefaultDeclarationKind::FunctionDeclaration(function) => {
                let modifier = if function.r#async { "async " } else { "" };
                let star = if function.generator { "*" } else { "" };
                let head = format!(";{modifier}function{star} {DEFAULT_VARIABLE}");
                self.replace_span(Span::new(export.span.start, function.params.span.start), &head);
            }
            _ => {
                self.replace_span(keywords, &format!(";const {DEFAULT_VARIABLE} = "));
                self.replace_span(Span::empty(export.span.end), ";");
            }
        }
        let variable = declared_name.map_or(DEFAULT_VARIABLE.into(), |identifier| identifier.name.to_string());
        self.syntax.exports.push(("default".into(), variable));
    }

    /// Rewrites each `import()`, and looks for an `await` outside any function.
    fn rewrite_expressions(&mut self) -> Result<(), TranspileError> {
        let (code, nodes) = (self.code, self.semantic.nodes());
        let create_error = |span: Span, message| create_syntax_error(code, Some(span.start as usize), message);
        for (node_id, node) in nodes.iter_enumerated() {
            let is_await = match node.kind() {
                AstKind::ImportExpression(import) if is_import_expression(node.kind()) => {
                    let Expression::StringLiteral(source) = &import.source else {
                        return Err(create_error(import.span, "the path of import() must be a string literal"));
                    };
                    let index = self.add_request(import.span, source, true);
                    self.replace_span(import.span, &format!("{IMPORT_FUNCTION}({index})"));
                    false
                }
                AstKind::ImportMeta(meta) => return Err(create_error(meta.span, "import.meta is not supported")),
                AstKind::AwaitExpression(_) => true,
                AstKind::ForOfStatement(statement) => statement.r#await,
                _ => false,
            };
            self.syntax.has_top_level_await |=
                is_await && !nodes.ancestor_kinds(node_id).any(AstKind::is_function_like);
        }
        Ok(())
    }

    fn finish(mut self) -> ModuleSyntax {
        self.edits.sort_by_key(|(span, _)| (span.start, span.end));
        let mut copied_end = 0;
        for (span, text) in &self.edits {
            // An edit may lie inside a statement that has been removed.
            let Some(unchanged) = self.code.get(copied_end..span.start as usize) else { continue };
            self.syntax.code.extend([unchanged, text]);
            self.syntax.code.extend(span.source_text(self.code).matches('\n'));
            copied_end = span.end as usize;
        }
        self.syntax.code.push_str(&self.code[copied_end..]);
        for (_, expression) in &mut self.syntax.exports {
            if let Some(imported) = self.imported_variables.get(expression) {
                expression.clone_from(imported);
            }
        }
        self.syntax
    }
}
