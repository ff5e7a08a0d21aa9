//! Turns a JSON text into a flat tape of tokens.

use std::borrow::Cow;

use super::node::Node;
use super::strings::closing_quote;

/// The deepest nesting accepted. It also bounds every recursive walk over parsed values.
const MAX_DEPTH: usize = 128;

/// A token's type. A plain string has no escapes, and so can be borrowed as it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Null,
    True,
    False,
    Number,
    PlainString,
    EscapedString,
    Array,
    Object,
}

/// One key or value, and its bytes in the text. A container's contents follow it on the tape.
#[derive(Clone, Copy, Debug)]
pub(super) struct Token {
    pub kind: Kind,
    pub start: u32,
    pub end: u32,
    /// Tokens in this value, itself included, so that skipping it is one jump.
    pub size: u32,
    /// For a key, its [`key_bit`]; for an object, the union of its keys' bits. It fits in the struct's padding.
    pub keys: u16,
}

/// A key's bit in a 16-bit Bloom filter, which quickly rules out most keys that an object lacks.
#[inline]
pub(super) fn key_bit(key: &[u8]) -> u16 {
    1 << ((key.len() + usize::from(key.first().copied().unwrap_or(0))) % 16)
}

/// Why a text is not JSON, and at which byte.
#[derive(Debug, thiserror::Error)]
#[error("{reason}")]
pub struct SyntaxError {
    pub offset: usize,
    pub reason: &'static str,
}

impl SyntaxError {
    /// The line (from 0) and column (from 1) of the fault in the text that was parsed.
    pub fn position(&self, text: &str) -> (u64, usize) {
        let before = &text[..text.floor_char_boundary(self.offset)];
        let last_line = before.rsplit('\n').next().unwrap_or_default();
        (
            before.matches('\n').count() as u64,
            last_line.chars().count() + 1,
        )
    }
}

/// A JSON text with an index of its values.
#[derive(Debug)]
pub struct Document<'a> {
    text: Cow<'a, str>,
    tape: Vec<Token>,
}

impl<'a> Document<'a> {
    pub fn parse(text: impl Into<Cow<'a, str>>) -> Result<Self, SyntaxError> {
        let text = text.into();
        let mut parser = Parser::new(&text)?;
        parser.value(0)?;
        if parser.peek().is_some() {
            return Err(parser.fault("unexpected text after the value"));
        }
        let tape = parser.tape;
        Ok(Self { text, tape })
    }

    /// Parses the value that `text` starts with, whatever follows it.
    pub fn parse_prefix(text: &'a str) -> Result<Self, SyntaxError> {
        let mut parser = Parser::new(text)?;
        parser.value(0)?;
        Ok(Self {
            text: text.into(),
            tape: parser.tape,
        })
    }

    pub fn root(&self) -> Node<'_> {
        Node::new(&self.text, &self.tape)
    }
}

/// A recursive descent that writes the tape.
struct Parser<'a> {
    bytes: &'a [u8],
    at: usize,
    tape: Vec<Token>,
}

impl<'a> Parser<'a> {
    fn new(text: &'a str) -> Result<Self, SyntaxError> {
        if u32::try_from(text.len()).is_err() {
            return Err(SyntaxError {
                offset: 0,
                reason: "the value is past the limit of 4 GB",
            });
        }
        Ok(Self {
            bytes: text.as_bytes(),
            at: 0,
            tape: Vec::with_capacity((text.len() / 16).clamp(4, 1024)),
        })
    }

    /// An error at the current offset. A common mistake found there gives its own message in place of `reason`.
    #[cold]
    fn fault(&self, reason: &'static str) -> SyntaxError {
        let reason = match self.bytes.get(self.at..).unwrap_or_default() {
            [] => "the text ends in the middle of a value",
            [b'\'', ..] => "JSON needs double quotes",
            [0xE2, 0x80, 0x9C | 0x9D, ..] => "JSON needs straight quotes, not curly ones",
            [b'/', b'/' | b'*', ..] | [b'#', ..] => "JSON has no comments",
            _ => reason,
        };
        SyntaxError {
            offset: self.at,
            reason,
        }
    }

    /// Skips white space, and returns the byte after it.
    #[inline(always)]
    fn peek(&mut self) -> Option<u8> {
        loop {
            let byte = *self.bytes.get(self.at)?;
            if byte > b' ' || !matches!(byte, b' ' | b'\n' | b'\r' | b'\t') {
                return Some(byte);
            }
            self.at += 1;
        }
    }

    #[inline(always)]
    fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        if found {
            self.at += 1;
        }
        found
    }

    #[inline(always)]
    fn push(&mut self, kind: Kind, end: usize, keys: u16) {
        self.tape.push(Token {
            kind,
            start: self.at as u32,
            end: end as u32,
            size: 1,
            keys,
        });
        self.at = end;
    }

    #[inline(always)]
    fn value(&mut self, depth: usize) -> Result<(), SyntaxError> {
        match self.peek() {
            Some(b'"') => {
                let (kind, end) = self.string()?;
                self.push(kind, end, 0);
                Ok(())
            }
            Some(b'{') => self.container(Kind::Object, b'}', depth),
            Some(b'[') => self.container(Kind::Array, b']', depth),
            _ => self.word(),
        }
    }

    /// The kind and the end of the string that starts here.
    #[inline(always)]
    fn string(&self) -> Result<(Kind, usize), SyntaxError> {
        let Some(string) = closing_quote(self.bytes, self.at + 1) else {
            return Err(SyntaxError {
                offset: self.at,
                reason: "the text ends in the middle of a string",
            });
        };
        if let Some(offset) = string.bad_escape {
            return Err(SyntaxError {
                offset,
                reason: "a backslash must be doubled in JSON",
            });
        }
        let kind = if string.escaped {
            Kind::EscapedString
        } else {
            Kind::PlainString
        };
        Ok((kind, string.end + 1))
    }

    /// Reads a key and its colon, and returns the key's bit. A key with escapes gets all bits.
    #[inline(always)]
    fn key(&mut self) -> Result<u16, SyntaxError> {
        if self.peek() != Some(b'"') {
            return Err(self.fault("expected a key in double quotes"));
        }
        let (kind, end) = self.string()?;
        let bits = match kind {
            Kind::PlainString => key_bit(&self.bytes[self.at + 1..end - 1]),
            _ => u16::MAX,
        };
        self.push(kind, end, bits);
        if !self.eat(b':') {
            return Err(self.fault("expected a colon after the key"));
        }
        Ok(bits)
    }

    fn container(&mut self, kind: Kind, close: u8, depth: usize) -> Result<(), SyntaxError> {
        if depth == MAX_DEPTH {
            return Err(self.fault("nesting is past the limit of 128 levels"));
        }
        let index = self.tape.len();
        self.push(kind, self.at + 1, 0);
        let mut keys = 0;
        // A trailing comma is accepted, since it is unambiguous and people type it.
        while !self.eat(close) {
            if kind == Kind::Object {
                keys |= self.key()?;
            }
            self.value(depth + 1)?;
            if !self.eat(b',') && self.peek() != Some(close) {
                return Err(self.fault("expected a comma or a closing bracket"));
            }
        }
        let size = (self.tape.len() - index) as u32;
        let token = &mut self.tape[index];
        token.size = size;
        token.end = self.at as u32;
        token.keys = keys;
        Ok(())
    }

    #[inline(never)]
    fn word(&mut self) -> Result<(), SyntaxError> {
        let rest = &self.bytes[self.at..];
        let length = rest
            .iter()
            .take_while(|b| b.is_ascii_alphanumeric() || matches!(b, b'+' | b'-' | b'.'))
            .count();
        let kind = match &rest[..length] {
            b"null" => Kind::Null,
            b"true" => Kind::True,
            b"false" => Kind::False,
            b"NaN" | b"Infinity" | b"-Infinity" => Kind::Number,
            b"True" | b"False" | b"None" => {
                return Err(self.fault("JSON spells these true, false and null"));
            }
            word if super::number::is_literal(word) => Kind::Number,
            _ => return Err(self.fault("expected a value")),
        };
        self.push(kind, self.at + length, 0);
        Ok(())
    }
}

/// The length of the value that `bytes` starts with, going by brackets and quotes alone.
/// `None` means that the value runs past the end.
pub fn value_length(bytes: &[u8]) -> Option<usize> {
    let mut at = 0;
    let mut depth = 0usize;
    loop {
        match *bytes.get(at)? {
            b'"' => at = closing_quote(bytes, at + 1)?.end,
            b'{' | b'[' => depth += 1,
            b'}' | b']' if depth > 0 => depth -= 1,
            b',' | b'}' | b']' | b'\n' if depth == 0 => return Some(at.max(1)),
            _ => {
                at += 1;
                continue;
            }
        }
        at += 1;
        if depth == 0 {
            return Some(at);
        }
    }
}
