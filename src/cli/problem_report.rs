//! Formats a pack's [`Problem`]s for a terminal: repeats share a line, and the number of lines is bounded.

use crate::pack::Problem;
use indexmap::{IndexMap, IndexSet};
use std::collections::HashMap;

/// The limit on the lines for one field of one file, so that one kind of problem does not displace the others.
const MAX_LINES_PER_FIELD: usize = 25;
const MAX_LINES: usize = 300;

pub(super) struct ProblemReport {
    pub lines: Vec<String>,
    /// A problem that is repeated in the elements of an array counts once.
    pub problem_count: usize,
}

/// Returns `objects[].kind` for `objects[12].kind`.
fn remove_indices(field: &str) -> String {
    let mut segments = field.split('[');
    let start = segments.next().unwrap_or_default();
    let rest = segments.map(|segment| segment.trim_start_matches(|character: char| character.is_ascii_digit()));
    std::iter::once(start).chain(rest).collect::<Vec<_>>().join("[")
}

impl ProblemReport {
    pub(super) fn new(problems: &[Problem]) -> Self {
        let mut groups: IndexMap<_, IndexSet<&str>> = IndexMap::new();
        for Problem { file, field, message } in problems {
            groups.entry((file, remove_indices(field), message)).or_default().insert(field);
        }
        let mut lines = Vec::new();
        let mut line_counts = HashMap::new();
        for ((file, pattern, message), fields) in &groups {
            let line_count = line_counts.entry((file, pattern)).or_insert(0);
            *line_count += 1;
            if lines.len() < MAX_LINES && (*line_count <= MAX_LINES_PER_FIELD || file.is_empty()) {
                let field = match fields.len() {
                    1 => fields[0].into(),
                    count => format!("{} and {} more", fields[0], count - 1),
                };
                let parts = [file.as_str(), &field, message].into_iter().filter(|part| !part.is_empty());
                lines.push(parts.collect::<Vec<_>>().join(": "));
            }
        }
        if lines.len() < groups.len() {
            lines.push(format!(
                "{} more are not listed: correct those above, and check again",
                groups.len() - lines.len()
            ));
        }
        Self { lines, problem_count: groups.len() }
    }
}
