//! Which folder of code belongs to which state.

use serde::Deserialize;

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Source {
    /// A state's path or URL, where each `*` stands for anything.
    pub state: String,
    /// `$1`, `$2` and so on stand for what each `*` matched.
    pub dir: String,
}

impl Source {
    pub fn dir_for(&self, location: &str) -> Option<String> {
        let captures = capture(&self.state, location)?;
        let mut pieces = self.dir.split('$');
        let mut dir = pieces.next()?.to_owned();
        for piece in pieces {
            dir += &match reference(piece).and_then(|number| captures.get(number - 1)) {
                Some(capture) => format!("{capture}{}", &piece[1..]),
                None => format!("${piece}"),
            };
        }
        Some(dir)
    }

    /// A reference in `dir` to a `*` that `state` does not have.
    pub fn dangling(&self) -> Option<usize> {
        self.dir
            .split('$')
            .skip(1)
            .filter_map(reference)
            .find(|it| *it > self.state.matches('*').count())
    }
}

fn reference(after_dollar: &str) -> Option<usize> {
    after_dollar.get(..1)?.parse().ok().filter(|number| *number > 0)
}

/// What each `*` matches. All but the last match as little as they can.
fn capture<'a>(pattern: &str, text: &'a str) -> Option<Vec<&'a str>> {
    let literals: Vec<_> = pattern.split('*').collect();
    let [first, between @ .., last] = &literals[..] else {
        return (pattern == text).then(Vec::new);
    };
    let mut rest = text.strip_prefix(first)?.strip_suffix(last)?;
    let mut captures = Vec::new();
    for literal in between {
        let (capture, after) = rest.split_once(literal)?;
        captures.push(capture);
        rest = after;
    }
    captures.push(rest);
    Some(captures)
}
