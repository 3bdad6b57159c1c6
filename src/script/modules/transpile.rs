//! Transpiles TypeScript to JavaScript with oxc, and maps the output's lines to the source's for error messages.

use oxc::allocator::Allocator;
use oxc::ast::ast::Statement;
use oxc::codegen::{Codegen, CodegenOptions};
use oxc::parser::{ParseOptions, Parser, ParserReturn};
use oxc::semantic::SemanticBuilder;
use oxc::span::SourceType;
use oxc::transformer::{TransformOptions, Transformer};
use std::path::Path;

const MAX_SOURCE_BYTES: usize = 512 << 10;
const BASE_STACK_BYTES: usize = 4 << 20;
/// The parser recurses, at worst once for each byte of source. Stack that it does not touch is never committed.
const STACK_BYTES_PER_SOURCE_BYTE: usize = 4096;

/// The output of [`transpile_typescript`].
pub struct TranspiledScript {
    pub code: String,
    /// The source line of each line of `code`, both counted from zero.
    pub source_lines: Vec<u32>,
}

/// Why a script could not be transpiled. The message omits [`Self::line`], which callers print after the script's name.
#[derive(Debug, thiserror::Error)]
pub enum TranspileError {
    #[error("a script's source may be at most {} KiB", MAX_SOURCE_BYTES >> 10)]
    SourceTooLarge { byte_count: usize },
    #[error("SyntaxError: {message}")]
    Syntax { line: Option<usize>, message: String },
    #[error(transparent)]
    ThreadSpawn(#[from] std::io::Error),
    /// The panic hook has reported the cause.
    #[error("it could not be read")]
    Panicked,
}

impl TranspileError {
    /// Returns the source line of the error, counted from one.
    pub fn line(&self) -> Option<usize> {
        match self {
            Self::Syntax { line, .. } => *line,
            _ => None,
        }
    }
}

pub(super) fn check_source_size(source: &str) -> Result<(), TranspileError> {
    match source.len() {
        byte_count if byte_count > MAX_SOURCE_BYTES => Err(TranspileError::SourceTooLarge { byte_count }),
        _ => Ok(()),
    }
}

/// Runs `parse` on a temporary thread, whose stack fits any nesting in `source`, and waits for it.
pub(super) fn run_with_parser_stack<T: Send>(
    source: &str,
    parse: impl FnOnce() -> Result<T, TranspileError> + Send,
) -> Result<T, TranspileError> {
    let stack_bytes = BASE_STACK_BYTES + source.len().min(MAX_SOURCE_BYTES) * STACK_BYTES_PER_SOURCE_BYTE;
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(stack_bytes).spawn_scoped(scope, parse)?;
        thread.join().unwrap_or(Err(TranspileError::Panicked))
    })
}

/// `offset` is that of the error in `source`, in bytes.
pub(super) fn create_syntax_error(source: &str, offset: Option<usize>, message: &str) -> TranspileError {
    let line = offset.and_then(|offset| source.get(..offset)).map(|text| text.matches('\n').count() + 1);
    TranspileError::Syntax { line, message: message.into() }
}

/// Must be called within [`run_with_parser_stack`].
pub(super) fn parse_program<'a>(
    allocator: &'a Allocator,
    source: &'a str,
    source_type: SourceType,
) -> Result<ParserReturn<'a>, TranspileError> {
    let options = ParseOptions { allow_return_outside_function: true, ..ParseOptions::default() };
    let parsed = Parser::new(allocator, source, source_type).with_options(options).parse();
    match parsed.diagnostics.first() {
        Some(diagnostic) => {
            let offset = diagnostic.labels.first().map(|label| label.offset() as usize);
            Err(create_syntax_error(source, offset, &diagnostic.message))
        }
        None => Ok(parsed),
    }
}

/// Removes the types from `source`, and the imports of which only types are used.
pub fn transpile_typescript(source: &str) -> Result<TranspiledScript, TranspileError> {
    check_source_size(source)?;
    run_with_parser_stack(source, || transform_source(source))
}

fn transform_source(source: &str) -> Result<TranspiledScript, TranspileError> {
    let allocator = Allocator::default();
    let path = Path::new("script.ts");
    let mut parsed = parse_program(&allocator, source, SourceType::ts().with_module(true))?;
    let scoping = SemanticBuilder::new().with_enum_eval(true).build(&parsed.program).semantic.into_scoping();
    Transformer::new(&allocator, path, &TransformOptions::default()).build_with_scoping(scoping, &mut parsed.program);
    // `export {}` only tells the type checker that the file is a module, and a function body may not contain it.
    parsed.program.body.retain(
        |statement| !matches!(statement, Statement::ExportNamedDeclaration(export) if export.specifiers.is_empty()),
    );

    let options = CodegenOptions { source_map_path: Some(path.into()), ..CodegenOptions::default() };
    let output = Codegen::new().with_options(options).build(&parsed.program);
    let mut source_lines = Vec::new();
    for token in output.map.iter().flat_map(|map| map.get_tokens()) {
        // The first token of an output line gives the source line of that line, and of any unmapped lines before it.
        let line_count = token.get_dst_line() as usize + 1;
        if source_lines.len() < line_count {
            source_lines.resize(line_count, token.get_src_line());
        }
    }
    Ok(TranspiledScript { code: output.code, source_lines })
}

#[cfg(test)]
mod tests {
    use super::transpile_typescript;

    #[test]
    fn output_lines_map_to_source_lines() {
        let script = transpile_typescript("type Unused = number;\n\nworld.log(1 as number);").unwrap();
        let line_index = script.code.lines().position(|line| line.contains("world.log")).unwrap();
        assert_eq!(script.source_lines[line_index], 2);
    }

    #[test]
    fn syntax_error_has_its_line() {
        assert_eq!(transpile_typescript("\nconst x: = 1").err().unwrap().line(), Some(2));
    }
}
