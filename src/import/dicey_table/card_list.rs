//! Reads a deck that has no JSON: a CSV file of names, texts and counts, or a directory of images. See [`read_deck`].

use super::schema::{CardDefinition, CardSheet, CustomDeck};
use crate::pack::{
    AssetSource, IMAGE_EXTENSIONS, PackError, Problem, abbreviate_line, file_stem, find_line_number, is_image_path,
    lowercase_extension, normalize_path,
};
use crate::table::{MAX_PILE_ITEMS, MAX_TEXT_CHARS};
use csv::StringRecord;
use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::path::Path;

const DELIMITERS: [u8; 4] = *b",;\t|";
/// The number of rows that are searched for the header.
const MAX_HEADER_ROWS: usize = 50;
/// Leaves room within [`MAX_TEXT_CHARS`] for the suffixes that make an id unique.
const MAX_NAME_CHARS: usize = 480;
/// The limit on a cell that a problem quotes.
const MAX_QUOTED_CHARS: usize = 60;

#[derive(Debug, thiserror::Error)]
enum CardListError {
    #[error("it needs a header row with the column \"name\", and may have \"text\", \"count\" and \"image\"")]
    MissingHeader,
    #[error("line {line_number}, {cause}")]
    InvalidRow { line_number: usize, cause: RowError },
    #[error("a deck needs from 1 to {MAX_PILE_ITEMS} cards")]
    InvalidCardCount,
}

/// Each message starts with the column at fault.
#[derive(Debug, thiserror::Error)]
enum RowError {
    #[error("text: there are more cells than headings, so put the text in quotes")]
    TooManyCells,
    #[error("text: a quote is opened and never closed")]
    UnclosedQuote,
    #[error("name: it is empty")]
    EmptyName,
    #[error("name: it has more than {MAX_NAME_CHARS} characters")]
    NameTooLong,
    #[error("count: {0:?} is not a whole number from 0 to {MAX_PILE_ITEMS}")]
    InvalidCount(String),
    #[error("text: a card has room for {MAX_TEXT_CHARS} letters")]
    TextTooLong,
}

/// The index of each recognized column.
struct Columns {
    name: usize,
    text: Option<usize>,
    count: Option<usize>,
    image: Option<usize>,
}

impl Columns {
    /// Returns `None` if `row` has no heading for the name column.
    fn from_header(row: &StringRecord) -> Option<Self> {
        let find_column = |headings: &[&str]| {
            headings
                .iter()
                .find_map(|heading| row.iter().position(|cell| cell.to_lowercase().replace('_', " ") == *heading))
        };
        Some(Self {
            name: find_column(&["name", "card", "card name", "title"])?,
            text: find_column(&["text", "rules", "rules text", "card text", "description", "effect"]),
            count: find_column(&["count", "copies", "quantity", "qty"]),
            image: find_column(&["image", "face", "picture"]),
        })
    }

    fn count_optional(&self) -> usize {
        [self.text, self.count, self.image].iter().flatten().count()
    }
}

struct Header {
    delimiter: u8,
    /// The index among the rows that [`parse_rows`] yields.
    row_index: usize,
    row: StringRecord,
    columns: Columns,
}

/// Yields the rows of `text`, except empty ones and the Markdown code fences of a list that was pasted from a chat.
fn parse_rows(text: &str, delimiter: u8) -> impl Iterator<Item = StringRecord> {
    let mut builder = csv::ReaderBuilder::new();
    builder.delimiter(delimiter).has_headers(false).flexible(true).trim(csv::Trim::All);
    let is_content = |row: &StringRecord| row.iter().any(|cell| !cell.is_empty()) && !row[0].starts_with("```");
    builder.from_reader(text.as_bytes()).into_records().flatten().filter(is_content)
}

/// Tries every delimiter, and returns the first row among those with the most recognized headings.
fn find_header(text: &str) -> Option<Header> {
    let candidates = DELIMITERS.into_iter().flat_map(|delimiter| {
        parse_rows(text, delimiter).take(MAX_HEADER_ROWS).enumerate().filter_map(move |(row_index, row)| {
            Some(Header { delimiter, row_index, columns: Columns::from_header(&row)?, row })
        })
    });
    candidates.min_by_key(|header| Reverse(header.columns.count_optional()))
}

/// Parses a whole number, which a spreadsheet may write with decimals or an exponent. `1.000` is rejected, since it
/// means one or a thousand depending on the locale.
fn parse_count(cell: &str) -> Option<usize> {
    let is_ambiguous = cell.split_once(['.', ',']).is_some_and(|(_, digits)| digits.len() == 3);
    let number: f64 = cell.replace(',', ".").parse().ok()?;
    let is_valid = !is_ambiguous && number.fract() == 0.0 && (0.0..=MAX_PILE_ITEMS as f64).contains(&number);
    is_valid.then_some(number as usize)
}

/// The `asset_path` of the result is the image cell, which the caller resolves.
fn parse_card(row: &StringRecord, columns: &Columns) -> Result<CardDefinition, RowError> {
    let get_cell = |column: Option<usize>| row.get(column?).filter(|cell| !cell.is_empty());
    let name = get_cell(Some(columns.name)).ok_or(RowError::EmptyName)?;
    if name.chars().count() > MAX_NAME_CHARS {
        return Err(RowError::NameTooLong);
    }
    let count = match get_cell(columns.count) {
        Some(cell) => parse_count(cell).ok_or_else(|| RowError::InvalidCount(cell.into()))?,
        None => 1,
    };
    let text = get_cell(columns.text);
    if text.is_some_and(|text| text.chars().count() > MAX_TEXT_CHARS) {
        return Err(RowError::TextTooLong);
    }
    let asset_path = get_cell(columns.image).map(String::from);
    Ok(CardDefinition { text: text.map(String::from), asset_path, ..CardDefinition::new(name, count) })
}

/// Returns true if `card` is a spreadsheet's sum of the counts of `previous_cards`.
fn is_total_row(card: &CardDefinition, previous_cards: &[CardDefinition]) -> bool {
    card.card_id.eq_ignore_ascii_case("total")
        && card.text.is_none()
        && (card.count == Some(count_copies(previous_cards)) || card.count == Some(1))
}

pub(super) fn count_copies(cards: &[CardDefinition]) -> usize {
    cards.iter().filter_map(|card| card.count).sum()
}

/// Returns the number of the line of `text` on which `row` starts.
fn find_row_line_number(text: &str, row: &StringRecord) -> usize {
    // A row's position precedes the blank lines before it.
    let start = row.position().map_or(0, |position| position.byte() as usize);
    find_line_number(text, text.len() - text[start..].trim_start_matches('\n').len())
}

/// Reports the columns that are not read, and the rows above the header that are more than a title.
fn list_ignored_cells(text: &str, path: &str, header: &Header) -> Vec<Problem> {
    let mut problems = Vec::new();
    for row in parse_rows(text, header.delimiter).take(header.row_index) {
        if row.iter().filter(|cell| !cell.is_empty()).count() > 1 {
            let field = format!("line {}", find_row_line_number(text, &row));
            problems.push(Problem::new(path, &field, "it is above the header row, so it is skipped"));
        }
    }
    let Columns { name, text: text_column, count, image } = header.columns;
    let mut filled_columns = HashSet::new();
    for row in parse_rows(text, header.delimiter).skip(header.row_index + 1) {
        filled_columns.extend(row.iter().enumerate().filter(|(_, cell)| !cell.is_empty()).map(|(index, _)| index));
    }
    for (index, heading) in header.row.iter().enumerate() {
        if ![Some(name), text_column, count, image].contains(&Some(index)) && filled_columns.contains(&index) {
            let field = format!("column {:?}", abbreviate_line(heading, MAX_QUOTED_CHARS));
            problems.push(Problem::new(path, &field, "it is ignored: Baize reads name, text, count and image"));
        }
    }
    problems
}

/// Parses the `text` of the CSV file at `path`, whose lines must end in `\n`.
fn parse_csv_cards(text: &str, path: &str, problems: &mut Vec<Problem>) -> Result<Vec<CardDefinition>, CardListError> {
    let header = find_header(text).ok_or(CardListError::MissingHeader)?;
    problems.extend(list_ignored_cells(text, path, &header));
    let mut cards = Vec::new();
    let mut rows =
        parse_rows(text, header.delimiter).skip(header.row_index + 1).filter(|row| *row != header.row).peekable();
    while let Some(row) = rows.next() {
        let is_last = rows.peek().is_none();
        let start = row.position().map_or(0, |position| position.byte() as usize);
        let result = if row.iter().skip(header.row.len()).any(|cell| !cell.is_empty()) {
            Err(RowError::TooManyCells)
        } else if is_last && text[start..].matches('"').count() % 2 == 1 && row.as_slice().contains('\n') {
            Err(RowError::UnclosedQuote)
        } else {
            parse_card(&row, &header.columns)
        };
        let card = result
            .map_err(|cause| CardListError::InvalidRow { line_number: find_row_line_number(text, &row), cause })?;
        if !(is_last && is_total_row(&card, &cards)) {
            cards.push(card);
        } else if card.count != Some(count_copies(&cards)) {
            let field = format!("line {}", find_row_line_number(text, &row));
            problems.push(Problem::new(path, &field, "it is taken for a row of totals, so it is skipped"));
        }
    }
    Ok(cards)
}

/// An image's path is relative to the CSV file if such a file exists, and otherwise to the pack's root.
fn read_csv_cards(
    files: &AssetSource,
    path: &str,
    problems: &mut Vec<Problem>,
) -> Result<Vec<CardDefinition>, PackError> {
    let text = files.read_text(path)?.replace("\r\n", "\n").replace('\r', "\n");
    let mut cards = parse_csv_cards(&text, path, problems).map_err(|cause| PackError::new(path, cause))?;
    for image_path in cards.iter_mut().filter_map(|card| card.asset_path.as_mut()) {
        let sibling_path = format!("{path}/../{image_path}");
        if files.has_file(&sibling_path) {
            *image_path = sibling_path;
        }
    }
    Ok(cards)
}

/// Returns a key that orders runs of digits by length first, so that `2` sorts before `10`.
fn natural_sort_key(name: &str) -> Vec<(usize, Vec<u8>)> {
    let normalized = normalize_path(name);
    let runs = normalized.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    runs.map(|run| (if run[0].is_ascii_digit() { run.len() } else { usize::MAX }, run.to_vec())).collect()
}

/// Lists, in natural order, the images whose normalized paths satisfy `predicate`.
fn list_images(files: &AssetSource, predicate: impl Fn(&str) -> bool) -> Vec<String> {
    let mut paths = files.list_paths();
    paths.retain(|path| is_image_path(path) && predicate(&normalize_path(path)));
    paths.sort_by_cached_key(|path| natural_sort_key(path));
    paths
}

/// The file's name gives the card's name and count: `Wolf x3.png` is three copies of `Wolf`.
fn create_image_card(path: &str) -> CardDefinition {
    let stem = file_stem(path);
    let name_and_count = stem.rsplit_once(" x").and_then(|(name, count)| Some((name, parse_count(count)?)));
    let (name, count) = name_and_count.unwrap_or((stem, 1));
    CardDefinition { asset_path: Some(path.into()), ..CardDefinition::new(name, count) }
}

/// Appends ` (2)`, ` (3)` and so on to an id that an earlier card has, or that is the id of another card's copy.
fn deduplicate_card_ids(cards: &mut [CardDefinition], path: &str, problems: &mut Vec<Problem>) {
    let list_copy_ids = |card: &CardDefinition| {
        (2..=card.count.unwrap_or(1)).map(|copy| format!("{}#{copy}", card.card_id)).collect::<Vec<_>>()
    };
    let mut used_ids: HashSet<String> = cards.iter().flat_map(list_copy_ids).collect();
    let mut last_numbers = HashMap::new();
    for card in cards {
        let name = card.card_id.clone();
        while !used_ids.insert(card.card_id.clone()) {
            let number = last_numbers.entry(name.clone()).or_insert(1);
            *number += 1;
            card.card_id = format!("{name} ({number})");
        }
        if card.card_id != name {
            let [name, id] = [&name, &card.card_id].map(|text| abbreviate_line(text, MAX_QUOTED_CHARS));
            problems.push(Problem::new(path, "name", format!("the id {name:?} is in use, so this card's is {id:?}")));
        }
    }
}

/// Reads the CSV file or the directory at `path`. The back is `NAME.png` beside `NAME.csv`, or the directory's
/// `back.png`.
pub(super) fn read_deck(files: &AssetSource, path: &str, problems: &mut Vec<Problem>) -> Result<CustomDeck, PackError> {
    let deck_path = normalize_path(path);
    let (back_paths, mut cards) = if lowercase_extension(path) == "csv" {
        let back_paths = list_images(files, |image| Path::new(image).with_extension("csv") == Path::new(&deck_path));
        // Looking a file up makes it a dependency, so that adding a back causes a reload.
        for extension in IMAGE_EXTENSIONS {
            files.has_file(&Path::new(path).with_extension(extension).to_string_lossy());
        }
        (back_paths, read_csv_cards(files, path, problems)?)
    } else {
        files.record_directory_dependency(path);
        let prefix = format!("{deck_path}/");
        let images = list_images(files, |image| image.starts_with(&prefix));
        let (back_paths, face_paths): (Vec<_>, Vec<_>) =
            images.into_iter().partition(|image| normalize_path(file_stem(image)) == "back");
        (back_paths, face_paths.iter().map(|image| create_image_card(image)).collect())
    };
    if !(1..=MAX_PILE_ITEMS).contains(&count_copies(&cards)) {
        return Err(PackError::new(path, CardListError::InvalidCardCount));
    }
    deduplicate_card_ids(&mut cards, path, problems);
    for unused_path in back_paths.iter().skip(1) {
        problems.push(Problem::new(unused_path, "", "the file is skipped, as its deck has another back"));
    }
    let back = back_paths.into_iter().next().map(|path| CardSheet { texture_path: Some(path), ..CardSheet::default() });
    Ok(CustomDeck { cards, back, ..CustomDeck::default() })
}

#[cfg(test)]
mod tests {
    use super::{natural_sort_key, parse_count, parse_csv_cards};

    #[test]
    fn counts_are_unambiguous_whole_numbers() {
        assert_eq!(["3", "3,0", "1e1"].map(parse_count), [Some(3), Some(3), Some(10)]);
        assert_eq!(["1.000", "2.5", "-1", "two"].map(parse_count), [None; 4]);
    }

    #[test]
    fn numbers_in_names_sort_by_value() {
        assert!(natural_sort_key("card 2.png") < natural_sort_key("Card 10.png"));
    }

    #[test]
    fn title_and_total_rows_are_skipped() {
        let cards = parse_csv_cards("My deck\nName;Qty\nWolf;2\nBear;3\nTotal;5\n", "", &mut Vec::new()).unwrap();
        let parsed: Vec<_> = cards.iter().map(|card| (&*card.card_id, card.count)).collect();
        assert_eq!(parsed, [("Wolf", Some(2)), ("Bear", Some(3))]);
    }
}
