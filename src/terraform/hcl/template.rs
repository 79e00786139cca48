//! Parses strings and heredocs, with their interpolations and directives.

use super::scanner::{Scanner, leading_identifier};
use super::{Expression, Loop, Parsed, Part, Syntax};

/// What ends a template.
#[derive(Clone, Copy, PartialEq)]
enum End<'a> {
    Quote,
    /// A line that has only the heredoc's marker.
    Marker(&'a str),
    File,
}

/// A piece of a template, before its directives are matched up.
enum Token {
    /// Text of at most one line, because a `~` strips spaces only as far as the next line break.
    Text(String),
    Interpolation(Expression),
    If(Expression),
    For(Loop),
    /// `else`, `endif` or `endfor`.
    Close(&'static str),
}

impl Scanner<'_> {
    /// Reads the rest of a string, after its opening quote.
    pub fn quoted_template(&mut self) -> Parsed<Syntax> {
        let tokens = self.tokens(End::Quote)?;
        self.template(tokens)
    }

    pub fn bare_template(&mut self) -> Parsed<Syntax> {
        let tokens = self.tokens(End::File)?;
        self.template(tokens)
    }

    /// Reads the rest of a heredoc, after its `<<`.
    pub fn heredoc(&mut self) -> Parsed<Syntax> {
        let is_indented = self.take("-");
        let marker = leading_identifier(self.rest()).unwrap_or_default();
        let after = &self.rest()[marker.len()..];
        let newline = ["\n", "\r\n"].into_iter().find(|newline| after.starts_with(newline));
        let Some(newline) = newline.filter(|_| !marker.is_empty()) else {
            return self.fail("a heredoc starts with `<<`, a name and a new line");
        };
        self.position += marker.len() + newline.len();
        let mut tokens = self.tokens(End::Marker(marker))?;
        if is_indented {
            remove_indentation(&mut tokens);
        }
        self.template(tokens)
    }

    fn tokens(&mut self, end: End) -> Parsed<Vec<Token>> {
        let start = self.position;
        let mut tokens = Vec::new();
        let mut strips_next = false;
        let mut is_at_line_start = true;
        loop {
            let rest = self.rest();
            if let Some(length) = end.length_at(rest, is_at_line_start) {
                self.position += length;
                return Ok(tokens);
            } else if rest.is_empty() || end == End::Quote && rest.starts_with('\n') {
                self.position = start - 1;
                let what = if end == End::Quote { "string" } else { "heredoc" };
                return self.fail(format!("this {what} is never closed"));
            } else if rest.starts_with("${") || rest.starts_with("%{") {
                let strips_previous = rest[2..].starts_with('~');
                if strips_previous && let Some(Token::Text(text)) = tokens.last_mut() {
                    text.truncate(text.trim_end().len());
                }
                self.position += 2 + usize::from(strips_previous);
                let (token, strips) =
                    self.nested(false, |scanner| scanner.sequence(rest.starts_with('$')))?;
                tokens.push(token);
                strips_next = strips;
                is_at_line_start = false;
            } else {
                let text = self.text(end == End::Quote)?;
                is_at_line_start = text.ends_with('\n');
                tokens.push(Token::Text(if strips_next { text.trim_start().into() } else { text }));
                strips_next = false;
            }
        }
    }

    /// Reads the inside of `${…}` or `%{…}`. Also returns whether it ends with `~}`.
    fn sequence(&mut self, is_interpolation: bool) -> Parsed<(Token, bool)> {
        let token = if is_interpolation {
            Token::Interpolation(self.expression()?)
        } else if self.take_keyword("if") {
            Token::If(self.expression()?)
        } else if self.take_keyword("for") {
            Token::For(self.loop_header()?)
        } else {
            match ["else", "endif", "endfor"].into_iter().find(|word| self.take_keyword(word)) {
                Some(word) => Token::Close(word),
                None => return self.expected("`if`, `else`, `endif`, `for` or `endfor`"),
            }
        };
        let strips = self.take("~");
        self.expect("}").map(|()| (token, strips))
    }

    /// Reads literal text, up to an interpolation, a directive, a line break or the closing quote.
    fn text(&mut self, is_quoted: bool) -> Parsed<String> {
        let mut text = String::new();
        while let Some(character) = self.rest().chars().next() {
            match self.rest().as_bytes() {
                [b'$' | b'%', b'{', ..] => break,
                [b'"' | b'\n', ..] if is_quoted => break,
                [b'\\', ..] if is_quoted => text.push(self.escape()?),
                [b'$', b'$', b'{', ..] | [b'%', b'%', b'{', ..] => {
                    text.extend([character, '{']);
                    self.position += 3;
                }
                // As in Terraform, only a comment may have bytes that are not UTF-8.
                _ if character == char::REPLACEMENT_CHARACTER => {
                    return self.fail("this string is not valid UTF-8; save the file as UTF-8");
                }
                _ => {
                    text.push(character);
                    self.position += character.len_utf8();
                    if character == '\n' {
                        break;
                    }
                }
            }
        }
        Ok(text)
    }

    /// Reads an escape sequence such as `\n` or `\u00e9`.
    fn escape(&mut self) -> Parsed<char> {
        let rest = self.rest();
        let code_point = |length: usize| {
            let digits = rest.get(2..length).filter(|digits| !digits.starts_with('+'))?;
            Some((char::from_u32(u32::from_str_radix(digits, 16).ok()?)?, length))
        };
        let escape = match rest.as_bytes().get(1) {
            Some(b'n') => Some(('\n', 2)),
            Some(b'r') => Some(('\r', 2)),
            Some(b't') => Some(('\t', 2)),
            Some(&same @ (b'"' | b'\\')) => Some((same.into(), 2)),
            Some(b'u') => code_point(6),
            Some(b'U') => code_point(10),
            _ => None,
        };
        let Some((character, length)) = escape else {
            return self.fail(r"this escape is not valid; write a backslash as \\");
        };
        self.position += length;
        Ok(character)
    }

    fn template(&mut self, tokens: Vec<Token>) -> Parsed<Syntax> {
        let is_one_token = tokens.len() == 1;
        let (mut parts, _) = self.parts(&mut tokens.into_iter(), &[""])?;
        Ok(match parts.pop() {
            None => Syntax::String(String::new()),
            Some(Part::Text(text)) if parts.is_empty() => Syntax::String(text),
            Some(Part::Interpolation(inner)) if is_one_token => Syntax::Parentheses(inner.into()),
            last => Syntax::Template(parts.into_iter().chain(last).collect()),
        })
    }

    /// Groups tokens into parts, up to one of the words in `ends`, which it returns as well. The
    /// empty word is the end of the template.
    fn parts(
        &mut self,
        tokens: &mut impl Iterator<Item = Token>,
        ends: &[&str],
    ) -> Parsed<(Vec<Part>, &'static str)> {
        let mut parts = Vec::new();
        loop {
            let token = tokens.next().unwrap_or(Token::Close(""));
            let mut inner = |ends| self.deeper(|scanner| scanner.parts(tokens, ends));
            match (token, parts.last_mut()) {
                (Token::Text(more), Some(Part::Text(text))) => text.push_str(&more),
                (Token::Text(text), _) => parts.push(Part::Text(text)),
                (Token::Interpolation(inner), _) => parts.push(Part::Interpolation(inner)),
                (Token::If(condition), _) => {
                    let (if_true, end) = inner(&["else", "endif"])?;
                    let if_false = if end == "else" { inner(&["endif"])?.0 } else { Vec::new() };
                    parts.push(Part::If(condition, if_true, if_false));
                }
                (Token::For(over), _) => parts.push(Part::For(over, inner(&["endfor"])?.0)),
                (Token::Close(word), _) if ends.contains(&word) => return Ok((parts, word)),
                (Token::Close(_), _) => {
                    return self.fail("a template's `if` or `for` and its end do not match");
                }
            }
        }
    }
}

impl End<'_> {
    /// The length of this ending, if `text` starts with it.
    fn length_at(self, text: &str, is_at_line_start: bool) -> Option<usize> {
        match self {
            Self::Quote => text.starts_with('"').then_some(1),
            Self::File => text.is_empty().then_some(0),
            Self::Marker(_) if !is_at_line_start => None,
            Self::Marker(marker) => {
                text.split('\n').next().filter(|line| line.trim() == marker).map(str::len)
            }
        }
    }
}

/// Removes the indentation that all the lines of a `<<-` heredoc share. Blank lines do not count.
fn remove_indentation(tokens: &mut [Token]) {
    let mut shared = usize::MAX;
    let mut lines = Vec::new();
    let mut is_at_line_start = true;
    for token in tokens {
        let starts_line = is_at_line_start;
        is_at_line_start = matches!(token, Token::Text(text) if text.ends_with('\n'));
        match token {
            _ if !starts_line => {}
            Token::Text(text) if is_at_line_start && text.trim().is_empty() => {}
            Token::Text(text) => {
                shared = shared.min(text.chars().take_while(|space| space.is_whitespace()).count());
                lines.push(text);
            }
            _ => shared = 0,
        }
    }
    for line in lines {
        *line = line.chars().skip(shared).collect();
    }
}
