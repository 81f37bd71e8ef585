//! Compressed input: recognises it by its first bytes, and unpacks gzip and zstd.

use std::io::{self, BufRead, Cursor, ErrorKind, Read};

#[derive(Clone, Copy)]
enum Packing {
    Gzip,
    Zstd,
    /// It is not read, and is only named, with the command that unpacks it.
    Other {
        name: &'static str,
        command: &'static str,
    },
}

const XZ: Packing = Packing::Other {
    name: "xz",
    command: "xz -dc",
};
const BZIP2: Packing = Packing::Other {
    name: "bzip2",
    command: "bzip2 -dc",
};
const ZIP: Packing = Packing::Other {
    name: "zip",
    command: "unzip -p",
};
const LZ4: Packing = Packing::Other {
    name: "lz4",
    command: "lz4 -dc",
};

/// How each packing starts. A `?` is any byte but a newline, so no whole line of text is the start of one.
const SIGNATURES: &[(&[u8], Packing)] = &[
    (b"\x1f\x8b", Packing::Gzip),
    (b"\x28\xb5\x2f\xfd", Packing::Zstd),
    // This is a skippable frame.
    (b"?\x2a\x4d\x18", Packing::Zstd),
    (b"\xfd7zXZ\0", XZ),
    (b"BZh?1AY&SY", BZIP2),
    (b"BZh?\x17\x72\x45\x38\x50\x90", BZIP2),
    (b"PK\x03\x04", ZIP),
    (b"PK\x05\x06", ZIP),
    (b"\x04\x22\x4d\x18", LZ4),
];

/// This many bytes always tell whether an input is packed.
pub(super) const SIGNATURE_BYTES: usize = 10;

/// What the first bytes of an input say.
enum Signature {
    Plain,
    Packed(Packing),
    TooShort,
}

impl Signature {
    fn of(bytes: &[u8]) -> Self {
        let fits = |(&wanted, &byte): (&u8, &u8)| {
            if wanted == b'?' {
                byte != b'\n'
            } else {
                byte == wanted
            }
        };
        match SIGNATURES
            .iter()
            .find(|(signature, _)| signature.iter().zip(bytes).all(fits))
        {
            None => Signature::Plain,
            Some((signature, _)) if bytes.len() < signature.len() => Signature::TooShort,
            Some((_, packing)) => Signature::Packed(*packing),
        }
    }
}

/// Whether an input that starts with these bytes is surely not packed.
pub(super) fn is_plain(start: &[u8]) -> bool {
    matches!(Signature::of(start), Signature::Plain)
}

/// The bytes of `source`, unpacked if they are packed. It waits for no more of them than it takes to tell.
pub(super) fn unpack(
    mut source: impl BufRead + Send + 'static,
    is_named_packed: bool,
) -> io::Result<Box<dyn Read + Send>> {
    let mut start = Vec::new();
    while matches!(Signature::of(&start), Signature::TooShort) {
        let arrived = source.fill_buf()?;
        let length = arrived.len();
        if length == 0 {
            break;
        }
        start.extend_from_slice(arrived);
        source.consume(length);
    }
    let kind = Signature::of(&start);
    let source = Cursor::new(start).chain(source);
    match kind {
        Signature::Packed(packing) => Ok(Box::new(ArchiveMembers {
            packing,
            member: Some(packing.decoder(source)?),
        })),
        Signature::TooShort if is_named_packed => Err(cut_short()),
        Signature::TooShort | Signature::Plain => Ok(Box::new(source)),
    }
}

/// The decoder of one gzip member or zstd frame.
trait MemberDecoder<R>: Read + Send {
    /// Gives back the source, at the end of the member.
    fn into_source(self: Box<Self>) -> R;
}

#[cfg(feature = "gzip")]
impl<R: BufRead + Send> MemberDecoder<R> for flate2::bufread::GzDecoder<R> {
    fn into_source(self: Box<Self>) -> R {
        self.into_inner()
    }
}

#[cfg(feature = "zstd")]
impl<R: BufRead + Send> MemberDecoder<R> for zstd::Decoder<'static, R> {
    fn into_source(self: Box<Self>) -> R {
        self.finish()
    }
}

impl Packing {
    #[cfg_attr(not(any(feature = "gzip", feature = "zstd")), expect(unused_variables))]
    fn decoder<R: BufRead + Send + 'static>(
        self,
        source: R,
    ) -> io::Result<Box<dyn MemberDecoder<R>>> {
        match self {
            #[cfg(feature = "gzip")]
            Packing::Gzip => Ok(Box::new(flate2::bufread::GzDecoder::new(source))),
            #[cfg(not(feature = "gzip"))]
            Packing::Gzip => Err(lacks_feature("gzip")),
            #[cfg(feature = "zstd")]
            Packing::Zstd => {
                let mut decoder = zstd::Decoder::with_buffer(source)?.single_frame();
                decoder.window_log_max(crate::limits::ZSTD_WINDOW_LOG)?;
                Ok(Box::new(decoder))
            }
            #[cfg(not(feature = "zstd"))]
            Packing::Zstd => Err(lacks_feature("zstd")),
            Packing::Other { name, command } => Err(io::Error::other(format!(
                "this is packed with {name}, and only gzip and zstd are read; unpack it first, with `{command}`"
            ))),
        }
    }
}

#[cfg(not(all(feature = "gzip", feature = "zstd")))]
fn lacks_feature(name: &str) -> io::Error {
    io::Error::other(format!(
        "this is packed with {name}, and this build lacks the feature `{name}`; unpack it first, with `{name} -dc`"
    ))
}

/// Reads members one after another. Tapes and block devices leave zeros after them, which the libraries refuse.
struct ArchiveMembers<R> {
    packing: Packing,
    member: Option<Box<dyn MemberDecoder<R>>>,
}

impl<R: BufRead + Send + 'static> Read for ArchiveMembers<R> {
    fn read(&mut self, room: &mut [u8]) -> io::Result<usize> {
        while let Some(mut member) = self.member.take() {
            let read = member.read(room).map_err(explain);
            if !matches!(read, Ok(0)) || room.is_empty() {
                self.member = Some(member);
                return read;
            }
            let mut source = member.into_source();
            if skip_zeros(&mut source)? {
                self.member = Some(self.packing.decoder(source)?);
            }
        }
        Ok(0)
    }
}

/// Says whether anything follows them.
fn skip_zeros(source: &mut impl BufRead) -> io::Result<bool> {
    loop {
        let arrived = match source.fill_buf() {
            Err(error) if error.kind() == ErrorKind::Interrupted => continue,
            arrived => arrived?,
        };
        match arrived.iter().take_while(|&&byte| byte == 0).count() {
            0 => return Ok(!arrived.is_empty()),
            zeros => source.consume(zeros),
        }
    }
}

fn explain(error: io::Error) -> io::Error {
    match error.kind() {
        _ if error.raw_os_error().is_some() => error,
        _ if error.to_string() == super::interrupt::INTERRUPTED => error,
        ErrorKind::UnexpectedEof => cut_short(),
        _ => io::Error::other(format!("the archive cannot be unpacked: {error}")),
    }
}

fn cut_short() -> io::Error {
    io::Error::other("the archive is cut short")
}

#[cfg(all(test, feature = "gzip", feature = "zstd"))]
mod tests {
    use std::io::{BufReader, Write};

    use super::*;

    #[test]
    fn the_bytes_may_arrive_in_pieces_of_any_size() {
        let text = b"BZh9 is only text\n";
        let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        gzip.write_all(text).unwrap();
        let gzip = [gzip.finish().unwrap(), vec![0; 5]].concat();
        let zstd = [
            b"\x5e\x2a\x4d\x18\x01\0\0\0x".to_vec(),
            zstd::encode_all(&text[..], 1).unwrap(),
        ]
        .concat();
        for input in [text.to_vec(), gzip, zstd] {
            for size in 1..=SIGNATURE_BYTES {
                let pieces = BufReader::with_capacity(size, Cursor::new(input.repeat(2)));
                let mut unpacked = Vec::new();
                unpack(pieces, false)
                    .unwrap()
                    .read_to_end(&mut unpacked)
                    .unwrap();
                assert_eq!(unpacked, text.repeat(2));
            }
        }
    }
}

#[cfg(not(feature = "zstd"))]
#[test]
fn zstd_is_refused_by_name_without_its_feature() {
    let error = unpack(Cursor::new(b"\x28\xb5\x2f\xfd\0\0"), false)
        .err()
        .unwrap();
    assert!(
        error.to_string().contains("lacks the feature `zstd`"),
        "{error}"
    );
}
