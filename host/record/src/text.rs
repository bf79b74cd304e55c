//! Numbers and users' text, appended to a line of output.

const HEX_PAIRS: [[u8; 2]; 256] = {
    let digits = b"0123456789ABCDEF";
    let mut pairs = [[0; 2]; 256];
    let mut byte = 0;
    while byte < 256 {
        pairs[byte] = [digits[byte >> 4], digits[byte & 15]];
        byte += 1;
    }
    pairs
};

pub(crate) fn push_integer(line: &mut Vec<u8>, number: impl itoa::Integer) {
    line.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
}

/// Appends `units` / 10^`decimals`, with all its decimals.
pub(crate) fn push_fixed(line: &mut Vec<u8>, units: u64, decimals: u32) {
    let one = 10u64.pow(decimals);
    push_integer(line, units / one);
    // Adding one keeps the fraction's leading zeros, and its digit makes room for the point.
    let point = line.len();
    push_integer(line, one + units % one);
    line[point] = b'.';
}

/// Appends big-endian groups of bytes in hexadecimal, with a space between groups.
pub(crate) fn push_hex<const N: usize>(line: &mut Vec<u8>, groups: impl ExactSizeIterator<Item = [u8; N]>) {
    let (start, width) = (line.len(), 2 * N + 1);
    line.resize(start + groups.len() * width, b' ');
    for (cell, group) in line[start..].chunks_exact_mut(width).zip(groups) {
        for (digits, byte) in cell.chunks_exact_mut(2).zip(group) {
            digits.copy_from_slice(&HEX_PAIRS[usize::from(byte)]);
        }
    }
    line.truncate(start.max(line.len().saturating_sub(1)));
}

pub(crate) fn push_words(line: &mut Vec<u8>, words: &[u16]) {
    push_hex(line, words.iter().map(|word| word.to_be_bytes()));
}

/// Text for a CSV cell that no spreadsheet takes for a formula.
pub fn inert(text: &str) -> String {
    let mut cell = Vec::new();
    push_inert(&mut cell, text);
    String::from_utf8_lossy(&cell).into_owned()
}

/// Whether a spreadsheet may start a cell after `character`, given whether it may at it.
fn may_start_cell_after(character: char, may_at_it: bool) -> bool {
    let is_ignored = character.is_whitespace() || character.is_control() || character == '"';
    matches!(character, ';' | '\t' | '\r' | '\n') || (may_at_it && is_ignored)
}

/// Sets `text` to what flatsat meant by `cell`: without the apostrophes that keep formulas inert.
pub fn recover_text(cell: &str, text: &mut String) {
    text.clear();
    let mut may_start_cell = true;
    for character in cell.chars() {
        if !(may_start_cell && character == '\'') {
            text.push(character);
        }
        may_start_cell = may_start_cell_after(character, may_start_cell);
    }
}

/// Appends text with an apostrophe wherever a spreadsheet could start a formula.
///
/// That includes what follows a semicolon, tab or line break, where some locales start a new cell.
/// An apostrophe in such a place is doubled, so that the text can be recovered.
pub(crate) fn push_inert(line: &mut Vec<u8>, text: &str) {
    let mut may_start_cell = true;
    for character in text.chars() {
        if may_start_cell && matches!(character, '=' | '+' | '-' | '@' | '\'' | '＝' | '＋' | '－' | '＠')
        {
            line.push(b'\'');
        }
        line.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
        may_start_cell = may_start_cell_after(character, may_start_cell);
    }
}
