//! Passes over JSON sixteen bytes at a time, and checks it as strictly as serde_json does.
//!
//! Each function takes a position and returns the one after what it passed over, or nothing if
//! that is not well formed.

use wide::u8x16;

pub fn value(json: &[u8], at: usize, depth_left: u8) -> Option<usize> {
    let word = |word: &[u8]| json.get(at..)?.starts_with(word).then_some(at + word.len());
    match json.get(at)? {
        b'"' => string(json, at),
        b'{' | b'[' => container(json, at, depth_left.checked_sub(1)?),
        b'n' => word(b"null"),
        b't' => word(b"true"),
        b'f' => word(b"false"),
        _ => number(json, at),
    }
}

fn container(json: &[u8], at: usize, depth_left: u8) -> Option<usize> {
    let close = if json.get(at)? == &b'{' { b'}' } else { b']' };
    let mut at = blanks(json, at + 1);
    if json.get(at) == Some(&close) {
        return Some(at + 1);
    }
    loop {
        if close == b'}' {
            at = token(json, string(json, at)?, b':')?;
        }
        at = blanks(json, value(json, at, depth_left)?);
        if json.get(at) == Some(&close) {
            return Some(at + 1);
        }
        at = token(json, at, b',')?;
    }
}

/// With the blanks on both sides of it.
#[inline(always)]
pub fn token(json: &[u8], at: usize, byte: u8) -> Option<usize> {
    let at = blanks(json, at);
    (json.get(at) == Some(&byte)).then(|| blanks(json, at + 1))
}

#[inline(always)]
pub fn blanks(json: &[u8], mut at: usize) -> usize {
    loop {
        at = match json.get(at) {
            Some(b'!'..) => return at,
            Some(b'\n') => run(json, at + 1, |it| !it.simd_eq(b' ')),
            Some(b' ' | b'\t' | b'\r') => at + 1,
            _ => return at,
        }
    }
}

/// As far as the closing quote, or whatever else in a string does not stand for itself.
#[inline(always)]
pub fn plain(json: &[u8], at: usize) -> usize {
    run(json, at, |it| {
        it.simd_eq(b'"') | it.simd_eq(b'\\') | it.min(u8x16::splat(0x1F)).simd_eq(it)
    })
}

#[inline(always)]
fn string(json: &[u8], at: usize) -> Option<usize> {
    let mut at = (json.get(at)? == &b'"').then_some(at + 1)?;
    loop {
        at = plain(json, at);
        at += match json.get(at..)? {
            [b'"', ..] => return Some(at + 1),
            [b'\\', b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't', ..] => 2,
            [b'\\', b'u', code @ ..] if code.get(..4)?.iter().all(u8::is_ascii_hexdigit) => 6,
            _ => return None,
        };
    }
}

fn number(json: &[u8], at: usize) -> Option<usize> {
    let one_of =
        |at: usize, bytes: &[u8]| json.get(at).filter(|it| bytes.contains(it)).map(|_| at + 1);
    let digits = |at: usize| {
        let count = json.get(at..)?.iter().take_while(|it| it.is_ascii_digit()).count();
        (count > 0).then_some(at + count)
    };
    let start = one_of(at, b"-").unwrap_or(at);
    let mut at = digits(start).filter(|end| one_of(start, b"0").is_none_or(|it| it == *end))?;
    if let Some(fraction) = one_of(at, b".") {
        at = digits(fraction)?;
    }
    match one_of(at, b"eE") {
        Some(exponent) => digits(one_of(exponent, b"+-").unwrap_or(exponent)),
        None => Some(at),
    }
}

/// As far as the first byte that `stops` marks. It must mark a zero, which stands for the end.
#[inline(always)]
fn run(json: &[u8], mut at: usize, stops: impl Fn(u8x16) -> u8x16) -> usize {
    loop {
        let rest = json.get(at..).unwrap_or_default();
        let bytes = rest.first_chunk().copied().unwrap_or_else(|| padded(rest));
        match stops(u8x16::from_array(bytes)).to_bitmask() {
            0 => at += 16,
            marks => return at + marks.trailing_zeros() as usize,
        }
    }
}

#[cold]
fn padded(rest: &[u8]) -> [u8; 16] {
    std::array::from_fn(|at| rest.get(at).copied().unwrap_or_default())
}
