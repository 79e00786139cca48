//! Measures and pads the cells of terminal tables.
//!
//! `format!("{text:10}")` counts characters, but `東` or an emoji takes two columns of a terminal,
//! and a combining accent takes none.

use unicode_width::UnicodeWidthStr;

/// How many columns of a terminal the text takes. It must have no control characters or colours.
pub fn width(text: &str) -> usize {
    text.width()
}

/// The spaces to put after the text so that it fills `columns`.
pub fn padding(text: &str, columns: usize) -> String {
    " ".repeat(columns.saturating_sub(width(text)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn padding_depends_on_columns_and_not_on_characters() {
        for (text, spaces) in [("app", 3), ("東京", 2), ("🚀", 4), ("e\u{301}", 5), ("too long", 0)]
        {
            assert_eq!(padding(text, 6), " ".repeat(spaces), "{text}");
        }
    }
}
