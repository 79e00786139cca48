//! Parses expressions.

use super::scanner::Scanner;
use super::{Expression, For, Loop, Parsed, Step, Syntax};

/// The binary operators, from the lowest precedence to the highest.
const OPERATORS: [&[&str]; 6] =
    [&["||"], &["&&"], &["==", "!="], &["<=", ">=", "<", ">"], &["+", "-"], &["*", "/", "%"]];

impl Scanner<'_> {
    pub fn expression(&mut self) -> Parsed<Expression> {
        let condition = self.operations(0)?;
        if !self.take("?") {
            return Ok(condition);
        }
        let if_true = self.deeper(Self::expression)?;
        self.expect(":")?;
        let if_false = self.deeper(Self::expression)?;
        let start = condition.span.start;
        Ok(self.since(start, Syntax::Conditional([condition, if_true, if_false].into())))
    }

    /// An expression that spans from `start` to the current position.
    fn since(&self, start: usize, syntax: Syntax) -> Expression {
        Expression { syntax, span: start..self.position }
    }

    /// Reads operands that are joined by operators of at least this precedence.
    fn operations(&mut self, lowest: usize) -> Parsed<Expression> {
        let mut left = self.operand()?;
        for precedence in (lowest..OPERATORS.len()).rev() {
            let mut others = Vec::new();
            while let Some(operator) = OPERATORS[precedence].iter().find(|token| self.take(token)) {
                others.push((*operator, self.operations(precedence + 1)?));
            }
            if !others.is_empty() {
                left = self.since(left.span.start, Syntax::Operations(left.into(), others));
            }
        }
        Ok(left)
    }

    /// Reads a term, with the unary operators before it and the steps after it.
    fn operand(&mut self) -> Parsed<Expression> {
        let start = self.start_token();
        let syntax = if self.take("!") {
            Syntax::Not(self.deeper(Self::operand)?.into())
        } else if self.take("-") {
            Syntax::Negate(self.deeper(Self::operand)?.into())
        } else {
            let term = self.term()?;
            let term = self.since(start, term);
            let steps = self.steps()?;
            if steps.is_empty() {
                return Ok(term);
            }
            Syntax::Traversal(term.into(), steps)
        };
        Ok(self.since(start, syntax))
    }

    fn term(&mut self) -> Parsed<Syntax> {
        if let Some(name) = self.take_identifier() {
            self.variable_or_call(name)
        } else if self.take("\"") {
            self.quoted_template()
        } else if self.take("<<") {
            self.heredoc()
        } else if self.take("(") {
            Ok(Syntax::Parentheses(self.enclosed(")")?.into()))
        } else if self.take("[") {
            self.nested(false, Self::tuple)
        } else if self.take("{") {
            self.nested(true, Self::object)
        } else if count_digits(self.rest()) > 0 {
            Ok(Syntax::Number(self.number()))
        } else {
            self.expected("an expression")
        }
    }

    /// Reads an expression and the bracket that closes it.
    fn enclosed(&mut self, close: &str) -> Parsed<Expression> {
        self.nested(false, |scanner| {
            let inner = scanner.expression()?;
            scanner.expect(close).map(|()| inner)
        })
    }

    fn variable_or_call(&mut self, name: &str) -> Parsed<Syntax> {
        let mut name = name.to_owned();
        while self.take("::") {
            name = name + "::" + &self.identifier()?;
        }
        if self.take("(") {
            return self.nested(false, |scanner| scanner.call(name));
        }
        Ok(match name.as_str() {
            "null" => Syntax::Null,
            "true" | "false" => Syntax::Bool(name == "true"),
            _ => Syntax::Variable(name),
        })
    }

    fn call(&mut self, name: String) -> Parsed<Syntax> {
        let arguments = self.list(')')?;
        let expands = !arguments.is_empty() && self.take("...");
        if !self.take(")") {
            return self.expected("`,` or `)`");
        }
        Ok(Syntax::Call { name, arguments, expands })
    }

    /// Reads expressions that are separated by commas, up to the bracket that closes them.
    fn list(&mut self, close: char) -> Parsed<Vec<Expression>> {
        let mut elements = Vec::new();
        while !self.peek().starts_with(close) {
            elements.push(self.expression()?);
            if !self.take(",") {
                break;
            }
        }
        Ok(elements)
    }

    fn tuple(&mut self) -> Parsed<Syntax> {
        if self.take_keyword("for") {
            return self.for_expression("]");
        }
        let elements = self.list(']')?;
        if self.take("]") { Ok(Syntax::Tuple(elements)) } else { self.expected("`,` or `]`") }
    }

    fn object(&mut self) -> Parsed<Syntax> {
        self.skip_lines();
        if self.take_keyword("for") {
            return self.nested(false, |scanner| scanner.for_expression("}"));
        }
        let mut entries = Vec::new();
        while !self.take("}") {
            let mut key = self.expression()?;
            key.syntax = match key.syntax {
                Syntax::Variable(name) => Syntax::String(name),
                Syntax::Null => Syntax::String("null".into()),
                other => other,
            };
            if !self.take("=") && !self.take(":") {
                return self.expected("`=` after the key");
            }
            entries.push((key, self.expression()?));
            if !self.take(",") && !self.peek().starts_with(['\n', '}']) {
                return self.expected("`,`, a new line or `}`");
            }
            self.skip_lines();
        }
        Ok(Syntax::Object(entries))
    }

    /// Reads the rest of a `for` expression, which makes an object if `close` is a brace.
    fn for_expression(&mut self, close: &str) -> Parsed<Syntax> {
        let over = self.loop_header()?;
        self.expect(":")?;
        let mut key = None;
        if close == "}" {
            key = Some(self.expression()?);
            self.expect("=>")?;
        }
        let value = self.expression()?;
        let groups = key.is_some() && self.take("...");
        let condition = self.take_keyword("if").then(|| self.expression()).transpose()?;
        self.expect(close)?;
        Ok(Syntax::For(For { over, key, value, groups, condition }.into()))
    }

    /// Reads the `key, value in collection` after the word `for`.
    pub fn loop_header(&mut self) -> Parsed<Loop> {
        let mut key = None;
        let mut value = self.identifier()?;
        if self.take(",") {
            key = Some(std::mem::replace(&mut value, self.identifier()?));
        }
        if !self.take_keyword("in") {
            return self.expected("`in`");
        }
        Ok(Loop { key, value, collection: self.expression()? })
    }

    fn steps(&mut self) -> Parsed<Vec<Step>> {
        let mut steps = Vec::new();
        loop {
            steps.push(if self.take("[") {
                let is_splat = |scanner: &mut Self| Ok(scanner.take("*") && scanner.take("]"));
                if self.nested(false, is_splat)? {
                    Step::Splat(self.deeper(Self::steps)?)
                } else {
                    Step::Index(self.enclosed("]")?)
                }
            } else if !self.take_dot() {
                return Ok(steps);
            } else if self.take("*") {
                // Unlike `[*]`, this older splat ends at the first bracket.
                let mut inner = Vec::new();
                while self.take_dot() {
                    inner.push(self.step_after_dot()?);
                }
                Step::Splat(inner)
            } else {
                self.step_after_dot()?
            });
        }
    }

    fn take_dot(&mut self) -> bool {
        !self.peek().starts_with("...") && self.take(".")
    }

    /// Reads an attribute's name, or the index in `subnets.0`.
    fn step_after_dot(&mut self) -> Parsed<Step> {
        let start = self.start_token();
        let digits = &self.rest()[..count_digits(self.rest())];
        if digits.is_empty() {
            return Ok(Step::Attribute(self.identifier()?));
        }
        self.position += digits.len();
        Ok(Step::Index(self.since(start, Syntax::Number(digits.into()))))
    }

    /// Reads a number, with its fraction and its exponent if it has them.
    fn number(&mut self) -> String {
        let text = self.rest();
        let mut length = count_digits(text);
        for markers in [&["."][..], &["e", "E", "e+", "E+", "e-", "E-"]] {
            let digits_after = |marker: &&str| {
                let digits = count_digits(text[length..].strip_prefix(marker)?);
                (digits > 0).then_some(marker.len() + digits)
            };
            length += markers.iter().find_map(digits_after).unwrap_or_default();
        }
        self.position += length;
        text[..length].into()
    }
}

fn count_digits(text: &str) -> usize {
    text.bytes().take_while(u8::is_ascii_digit).count()
}
