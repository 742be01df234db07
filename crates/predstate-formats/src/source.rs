//! From a path to text: standard input, gzip, encodings, and the limits on each.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;
use predstate::limits::Limit;
use predstate::{Error, Result, hint};

use crate::Reader;
use crate::limits::check_expansion;

pub const UTF8_MARK: &[u8] = b"\xef\xbb\xbf";
const GZIP_MARK: &[u8] = b"\x1f\x8b";
const BUFFER_BYTES: usize = 1 << 16;

/// A stream whose first bytes can be looked at before they are read.
pub type Bytes = BufReader<Box<dyn Read>>;

pub fn buffered(stream: impl Read + 'static) -> Bytes {
    BufReader::with_capacity(BUFFER_BYTES, Box::new(stream))
}

/// What messages call a path.
pub fn name(path: &Path) -> String {
    if path == "-" { "standard input".into() } else { path.display().to_string() }
}

/// Opens a file, or standard input for `-`.
pub fn open(path: &Path) -> Result<Bytes> {
    Ok(if path == "-" { buffered(io::stdin()) } else { buffered(File::open(path)?) })
}

/// Takes off gzip, if it is there.
pub fn unpack(mut bytes: Bytes) -> Result<Bytes> {
    if !bytes.fill_buf()?.starts_with(GZIP_MARK) {
        return Ok(bytes);
    }
    Ok(buffered(Gunzip { decoder: MultiGzDecoder::new(bytes.take(u64::MAX)), expanded: 0 }))
}

struct Gunzip {
    /// The `Take` never ends the stream; it counts the packed bytes.
    decoder: MultiGzDecoder<io::Take<Bytes>>,
    expanded: u64,
}

impl Read for Gunzip {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.decoder.read(buffer).map_err(|cause| {
            let error = Error::input(format!("the gzip data is damaged or cut short ({cause})"));
            io::Error::other(error.help("copy or download the file again"))
        })?;
        self.expanded += count as u64;
        let packed = u64::MAX - self.decoder.get_ref().limit();
        check_expansion(packed, self.expanded).map_err(io::Error::other)?;
        Ok(count)
    }
}

/// The error for bytes that are not text.
pub fn undecodable() -> Error {
    Error::input("these bytes are not text in the expected encoding").help(hint!(
        "name the encoding, as in {encoding=windows-1252} or {encoding=utf-16le}; \
         for a binary file, give its {format}"
    ))
}

/// A stream of UTF-8 with no NUL and no overlong line. Whoever splits it checks the UTF-8 itself.
pub struct DecodedText {
    stream: Box<dyn Read>,
    /// Whether a decoder is at work, which marks bad bytes with U+FFFD.
    transcoded: bool,
    breaks: [u8; 2],
    limit: Limit,
    /// The bytes since the last of `breaks`.
    run: usize,
}

impl Reader {
    /// Decodes a file's bytes, and limits the length of its lines.
    pub(crate) fn text(&self, mut bytes: Bytes, limit: Limit) -> Result<DecodedText> {
        let encoding = self.encoding_of(bytes.fill_buf()?);
        DecodedText::new(bytes, encoding, limit)
    }
}

impl DecodedText {
    /// Decodes by the byte-order mark, else by `encoding`, else as UTF-8.
    fn new(mut bytes: Bytes, encoding: Option<&str>, limit: Limit) -> Result<Self> {
        let named = encoding.map_or(Some(UTF_8), |label| {
            let find = |label: &str| Encoding::for_label_no_replacement(label.as_bytes());
            find(label).or_else(|| find(&label.replace(['-', '_'], "")))
        });
        let named = named.ok_or_else(|| {
            Error::setting(hint!("{encoding={}} is not known", encoding.unwrap_or_default()))
                .help("try utf-8, utf-16le, windows-1252, latin1, shift_jis or gbk")
        })?;
        let (encoding, mark) = Encoding::for_bom(bytes.fill_buf()?).unwrap_or((named, 0));
        bytes.consume(mark);
        let transcoded = encoding != UTF_8;
        let stream: Box<dyn Read> = match transcoded {
            true => Box::new(DecodeReaderBytesBuilder::new().encoding(Some(encoding)).build(bytes)),
            false => Box::new(bytes),
        };
        Ok(Self { stream, transcoded, breaks: *b"\n\r", limit, run: 0 })
    }

    /// Limits the stretches between these bytes, in place of lines.
    pub fn broken_at(self, byte: u8) -> Self {
        Self { breaks: [byte; 2], ..self }
    }
}

impl Read for DecodedText {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let room = buffer.len().min(BUFFER_BYTES);
        let count = self.stream.read(&mut buffer[..room])?;
        let read = &buffer[..count];
        let replaced = || memchr::memmem::find(read, "\u{fffd}".as_bytes()).is_some();
        if memchr::memchr(0, read).is_some() || (self.transcoded && replaced()) {
            return Err(io::Error::other(undecodable()));
        }
        let last_break = memchr::memrchr2(self.breaks[0], self.breaks[1], read);
        self.run = last_break.map_or(self.run + count, |at| count - at - 1);
        let help = |error: Error| io::Error::other(error.help(hint!("check {format}")));
        self.limit.check(self.run).map_err(help)?;
        Ok(count)
    }
}

/// Lines that end in LF, CRLF or CR. A line is given as soon as its end arrives.
pub struct Lines {
    text: Bytes,
    line: String,
    number: usize,
    after_return: bool,
}

impl Lines {
    pub fn new(text: DecodedText) -> Self {
        Self { text: buffered(text), line: String::new(), number: 0, after_return: false }
    }

    /// The current line, without its end.
    pub fn line(&self) -> &str {
        &self.line
    }

    pub fn number(&self) -> usize {
        self.number
    }

    pub fn place(&self) -> String {
        format!("line {}", self.number)
    }

    /// Moves to the next line that is not blank, if there is one.
    pub fn advance(&mut self) -> Result<bool> {
        while self.read_line()? {
            if !self.line.trim_start().is_empty() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn read_line(&mut self) -> Result<bool> {
        let mut line = std::mem::take(&mut self.line).into_bytes();
        line.clear();
        if std::mem::take(&mut self.after_return) && self.text.fill_buf()?.starts_with(b"\n") {
            self.text.consume(1);
        }
        loop {
            let buffer = self.text.fill_buf()?;
            if buffer.is_empty() && line.is_empty() {
                return Ok(false);
            }
            let end = memchr::memchr2(b'\n', b'\r', buffer);
            let (length, done) = (end.unwrap_or(buffer.len()), end.is_some() || buffer.is_empty());
            line.extend_from_slice(&buffer[..length]);
            self.after_return = buffer.get(length) == Some(&b'\r');
            self.text.consume(length + usize::from(end.is_some()));
            if done {
                self.number += 1;
                self.line = String::from_utf8(line).map_err(|_| undecodable().at(self.place()))?;
                return Ok(true);
            }
        }
    }
}
