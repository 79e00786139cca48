//! Moves through the text: spaces, comments, names and punctuation. The other files of the parser
//! add the grammar to [`Scanner`].

use unicode_ident::{is_xid_continue, is_xid_start};

use super::{Parsed, SyntaxError};

/// The limit on nested blocks, brackets and conditionals, which protects the stack.
const MAX_DEPTH: usize = 100;

/// A position in the text. Each method that reads a token skips the spaces before it, and none
/// after it.
pub struct Scanner<'a> {
    text: &'a str,
    pub position: usize,
    /// A newline ends an argument or an object's entry, but inside brackets it is only a space.
    newlines_matter: bool,
    depth: usize,
}

/// Whether the text can be written as a name, without quotes.
pub fn is_identifier(text: &str) -> bool {
    leading_identifier(text) == Some(text)
}

/// The name at the very start of the text.
pub fn leading_identifier(text: &str) -> Option<&str> {
    let end = text.find(|character| character != '-' && !is_xid_continue(character));
    let starts_well = text.starts_with(|character| character == '_' || is_xid_start(character));
    starts_well.then(|| &text[..end.unwrap_or(text.len())])
}

impl<'a> Scanner<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, position: 0, newlines_matter: true, depth: 0 }
    }

    /// The text that has not been read.
    pub fn rest(&self) -> &'a str {
        &self.text[self.position..]
    }

    /// The text from the next token on.
    pub fn peek(&self) -> &'a str {
        skip_spaces(self.rest(), !self.newlines_matter)
    }

    /// Moves to the next token, and returns its position.
    pub fn start_token(&mut self) -> usize {
        self.position = self.text.len() - self.peek().len();
        self.position
    }

    /// Moves to the next token, even if it is on a later line.
    pub fn skip_lines(&mut self) {
        self.position = self.text.len() - skip_spaces(self.rest(), true).len();
    }

    pub fn is_at_end(&self) -> bool {
        skip_spaces(self.rest(), true).is_empty()
    }

    pub fn is_at_end_of_line(&self) -> bool {
        self.peek().is_empty() || self.peek().starts_with('\n')
    }

    /// Reads this punctuation, if it is next.
    pub fn take(&mut self, token: &str) -> bool {
        let is_next = self.peek().starts_with(token);
        if is_next {
            self.position = self.start_token() + token.len();
        }
        is_next
    }

    pub fn expect(&mut self, token: &str) -> Parsed<()> {
        if self.take(token) { Ok(()) } else { self.expected(&format!("`{token}`")) }
    }

    /// Reads this word, if it is the whole of the next name.
    pub fn take_keyword(&mut self, word: &str) -> bool {
        leading_identifier(self.peek()) == Some(word) && self.take(word)
    }

    pub fn take_identifier(&mut self) -> Option<&'a str> {
        leading_identifier(self.peek()).filter(|name| self.take(name))
    }

    pub fn identifier(&mut self) -> Parsed<String> {
        self.take_identifier().map_or_else(|| self.expected("a name"), |name| Ok(name.into()))
    }

    /// Runs `parse` one level deeper, with newlines either ending things or counting as spaces.
    pub fn nested<T>(
        &mut self,
        newlines_matter: bool,
        parse: impl FnOnce(&mut Self) -> Parsed<T>,
    ) -> Parsed<T> {
        if self.depth == MAX_DEPTH {
            return self.fail(format!("the code is nested more than {MAX_DEPTH} levels deep"));
        }
        let outer = std::mem::replace(&mut self.newlines_matter, newlines_matter);
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        self.newlines_matter = outer;
        parsed
    }

    /// Runs `parse` one level deeper, where there are no brackets to change what a newline means.
    pub fn deeper<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        self.nested(self.newlines_matter, parse)
    }

    /// Fails at the next token.
    pub fn expected<T>(&mut self, what: &str) -> Parsed<T> {
        self.start_token();
        let found = match self.rest() {
            "" => ", but the file ends",
            rest if rest.starts_with("/*") => ", but a comment is never closed",
            rest if rest.starts_with("<<<<<<<") => ", but found a merge conflict",
            rest if rest.starts_with(['\'', '“', '”']) => {
                "; a string takes plain double quotes"
            }
            _ => "",
        };
        self.fail(format!("expected {what}{found}"))
    }

    pub fn fail<T>(&self, cause: impl Into<String>) -> Parsed<T> {
        let line = self.text[..self.position].matches('\n').count() + 1;
        Err(SyntaxError { line, cause: cause.into() })
    }
}

/// The text after any spaces and comments. A line's comment leaves its newline.
fn skip_spaces(mut text: &str, skip_newlines: bool) -> &str {
    loop {
        text = match text.as_bytes() {
            [b' ' | b'\t' | b'\r', ..] => &text[1..],
            [b'\n', ..] if skip_newlines => &text[1..],
            [b'#', ..] | [b'/', b'/', ..] => &text[text.find('\n').unwrap_or(text.len())..],
            [b'/', b'*', ..] => match text[2..].split_once("*/") {
                Some((_, after)) => after,
                None => return text,
            },
            _ => return text,
        };
    }
}
