//! The words of a `.pomdp` file, and errors that show their line.

use std::fmt::Display;

use predstate::Error;

/// How much of a line an error shows.
const SHOWN_CHARACTERS: usize = 80;

/// A word or a colon. At the end of the file its text is empty.
#[derive(Clone, Copy)]
pub(super) struct Token<'a> {
    pub text: &'a str,
    /// Its first byte in the file.
    pub at: usize,
}

/// A place in a file. Line ends are white space, and `#` starts a comment.
#[derive(Clone)]
pub(super) struct PomdpTokens<'a> {
    source: &'a str,
    next: Token<'a>,
}

impl<'a> PomdpTokens<'a> {
    pub fn new(source: &'a str) -> Self {
        let mut tokens = Self { source, next: Token { text: "", at: 0 } };
        tokens.take();
        tokens
    }

    pub fn peek(&self) -> Token<'a> {
        self.next
    }

    pub fn take(&mut self) -> Token<'a> {
        let bytes = self.source.as_bytes();
        let mut at = self.next.at + self.next.text.len();
        loop {
            match bytes.get(at) {
                Some(b'#') => {
                    at += memchr::memchr2(b'\n', b'\r', &bytes[at..]).unwrap_or(bytes.len() - at)
                }
                Some(byte) if byte.is_ascii_whitespace() => at += 1,
                _ => break,
            }
        }
        let length = match &bytes[at..] {
            [b':', ..] => 1,
            rest => rest.iter().take_while(|&&byte| is_in_word(byte)).count(),
        };
        std::mem::replace(&mut self.next, Token { text: &self.source[at..at + length], at })
    }

    /// Takes the next token if it is `text`.
    pub fn skip(&mut self, text: &str) -> bool {
        let found = self.next.text == text;
        if found {
            self.take();
        }
        found
    }

    /// Whether the file ends here or a section begins, as in `states:` or `start include:`.
    pub fn at_section(&self) -> bool {
        let mut ahead = self.clone();
        match ahead.take().text {
            "" | ":" => return true,
            "start" => _ = ahead.skip("include") || ahead.skip("exclude"),
            _ => {}
        }
        ahead.skip(":")
    }

    /// The words up to the next section.
    pub fn list(&mut self) -> Vec<Token<'a>> {
        std::iter::from_fn(|| (!self.at_section()).then(|| self.take())).collect()
    }

    /// An error that shows the line of the byte `at`.
    pub fn error(&self, at: usize, message: impl Display) -> Error {
        let at = at.min(self.source.trim_end().len());
        let start = self.source[..at].rfind('\n').map_or(0, |end| end + 1);
        let line = self.source[start..].lines().next().unwrap_or_default();
        let visible = |c: char| if c.is_control() { ' ' } else { c };
        let shown: String = line.chars().take(SHOWN_CHARACTERS).map(visible).collect();
        let more = if line.chars().count() > SHOWN_CHARACTERS { "…" } else { "" };
        self.locate(at, Error::input(format!("{message}\n  | {shown}{more}")))
    }

    /// Names the line of the byte `at` in an error.
    pub fn locate(&self, at: usize, error: Error) -> Error {
        let before = memchr::memchr_iter(b'\n', &self.source.as_bytes()[..at]).count();
        error.at(format!("line {}", before + 1))
    }
}

impl Token<'_> {
    pub fn number(self) -> Option<f64> {
        self.text.parse().ok().filter(|number: &f64| number.is_finite())
    }

    /// The token, for a message.
    pub fn quoted(self) -> String {
        match self.text {
            "" => "the end of the file".to_owned(),
            text => format!("{:?}", text.chars().take(SHOWN_CHARACTERS).collect::<String>()),
        }
    }
}

fn is_in_word(byte: u8) -> bool {
    !byte.is_ascii_whitespace() && byte != b':' && byte != b'#'
}
