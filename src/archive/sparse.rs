//! Reads the maps of sparse members in GNU tar's four formats, and expands their data.

use super::{
    header::{BLOCK_BYTES, Header, parse_number},
    pax::{PaxRecords, parse_decimal},
};
use anyhow::{Context, Result, bail, ensure};
use std::{
    collections::VecDeque,
    io::{self, Read},
    ops::Range,
};

/// Holes are written out as zeros, so this bounds what a header alone can add to the store.
const MAX_HOLE_BYTES: u64 = 16 << 30;
const MAX_REGIONS: usize = 1_000_000;
/// The number of digits in `u64::MAX`.
const MAX_DECIMAL_DIGITS: usize = 20;
const INVALID_NUMBER: &str = "invalid number in sparse map";

const GNU_FIELD_BYTES: usize = 12;
/// The map entries in the header and in an extension block. The byte after them is set if another block follows.
const GNU_HEADER_ENTRIES: Range<usize> = 386..482;
const GNU_EXTENSION_ENTRIES: Range<usize> = 0..504;
const GNU_FILE_SIZE: Range<usize> = 483..495;

/// The byte ranges of a file that the archive stores, in ascending order. All other bytes are zero.
#[derive(Default)]
pub struct SparseMap {
    regions: VecDeque<Range<u64>>,
    stored_size: u64,
    file_size: u64,
}

impl SparseMap {
    /// Reads the old GNU format. `stream` is positioned after `header`, where any extension blocks are.
    pub fn read_gnu(header: &Header, stream: &mut dyn Read) -> Result<Self> {
        ensure!(header.is_gnu(), "unsupported sparse format: type `S` in a header that is not GNU tar's");
        let mut map = Self::default();
        let mut block = header.0;
        let mut entries = GNU_HEADER_ENTRIES;
        loop {
            let fields = block[entries.clone()].as_chunks::<GNU_FIELD_BYTES>().0;
            for [offset, length] in fields.as_chunks().0.iter().take_while(|[_, length]| length[0] != 0) {
                map.add_region(parse_number(offset), parse_number(length))?;
            }
            if block[entries.end] == 0 {
                return map.check_file_size(parse_number(&header.0[GNU_FILE_SIZE]));
            }
            stream.read_exact(&mut block).context("truncated sparse map")?;
            entries = GNU_EXTENSION_ENTRIES;
        }
    }

    /// Reads pax format 0.0, 0.1 or 1.0, the last from the start of `data`. Returns `None` if the member is not sparse.
    pub fn read_pax(records: &PaxRecords, data: &mut dyn Read) -> Result<Option<Self>> {
        if !records.iter().any(|(key, _)| key.starts_with(b"GNU.sparse.")) {
            return Ok(None);
        }
        let mut map = Self::default();
        match records.get_number("GNU.sparse.major")?.unwrap_or(0) {
            0 => map.add_regions_from_records(records)?,
            1 => map.add_regions_from_data(data)?,
            major => bail!("unsupported sparse format: GNU.sparse.major = {major}"),
        }
        let file_size = records.get_number("GNU.sparse.realsize")?.or(records.get_number("GNU.sparse.size")?);
        map.check_file_size(file_size).map(Some)
    }

    pub fn stored_size(&self) -> u64 {
        self.stored_size
    }

    pub fn file_size(&self) -> u64 {
        self.file_size
    }

    /// Format 0.1 has one comma-separated record. Format 0.0 has one record per number.
    fn add_regions_from_records(&mut self, records: &PaxRecords) -> Result<()> {
        let numbers: Vec<_> = match records.get("GNU.sparse.map") {
            Some(list) => list.split(|&byte| byte == b',').map(parse_decimal).collect(),
            None => records
                .iter()
                .filter(|(key, _)| matches!(*key, b"GNU.sparse.offset" | b"GNU.sparse.numbytes"))
                .map(|(_, value)| parse_decimal(value))
                .collect(),
        };
        let (pairs, remainder) = numbers.as_chunks();
        ensure!(remainder.is_empty(), "sparse map has an offset without a length");
        pairs.iter().try_for_each(|&[offset, length]| self.add_region(offset, length))
    }

    /// Format 1.0 has one number per line, starting with the region count, padded to a block boundary.
    fn add_regions_from_data(&mut self, data: &mut dyn Read) -> Result<()> {
        let mut buffer = VecDeque::new();
        let mut read_number = || -> Result<Option<u64>> {
            loop {
                if let Some(newline) = buffer.iter().position(|&byte| byte == b'\n') {
                    let line: Vec<u8> = buffer.drain(..=newline).collect();
                    return Ok(parse_decimal(&line[..newline]));
                }
                ensure!(buffer.len() <= MAX_DECIMAL_DIGITS, INVALID_NUMBER);
                let mut block = [0; BLOCK_BYTES];
                data.read_exact(&mut block).context("truncated sparse map")?;
                buffer.extend(block);
            }
        };
        for _ in 0..read_number()?.context(INVALID_NUMBER)? {
            self.add_region(read_number()?, read_number()?)?;
        }
        Ok(())
    }

    /// `offset` or `length` is `None` if it could not be parsed.
    fn add_region(&mut self, offset: Option<u64>, length: Option<u64>) -> Result<()> {
        let (offset, length) = offset.zip(length).context(INVALID_NUMBER)?;
        ensure!(offset >= self.file_size, "sparse region at offset {offset} overlaps or precedes the previous one");
        // GNU tar starts each region on a new block and other readers do not, so such a map is ambiguous.
        let is_aligned = self.stored_size.is_multiple_of(BLOCK_BYTES as u64);
        ensure!(length == 0 || is_aligned, "sparse region at offset {offset} does not start on a block boundary");
        ensure!(self.regions.len() < MAX_REGIONS, "sparse map exceeds the limit of {MAX_REGIONS} regions");
        self.file_size = offset.checked_add(length).context(INVALID_NUMBER)?;
        self.stored_size += length;
        self.regions.push_back(offset..self.file_size);
        Ok(())
    }

    fn check_file_size(self, declared_size: Option<u64>) -> Result<Self> {
        let expected = declared_size.context("sparse member has no valid file size")?;
        ensure!(self.file_size == expected, "sparse map covers {} bytes, expected {expected}", self.file_size);
        let hole_bytes = self.file_size - self.stored_size;
        ensure!(hole_bytes <= MAX_HOLE_BYTES, "sparse holes exceed the limit of {} GiB", MAX_HOLE_BYTES >> 30);
        Ok(self)
    }
}

/// Yields the regions from `data`, with zeros in the holes between them.
pub struct SparseReader<R> {
    data: R,
    regions: VecDeque<Range<u64>>,
    position: u64,
}

impl<R> SparseReader<R> {
    pub fn new(data: R, map: SparseMap) -> Self {
        Self { data, regions: map.regions, position: 0 }
    }
}

impl<R: Read> Read for SparseReader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.regions.pop_front_if(|region| region.end <= self.position).is_some() {}
        let Some(region) = self.regions.front() else { return Ok(0) };
        let length = if self.position < region.start {
            io::repeat(0).take(region.start - self.position).read(buffer)?
        } else {
            (&mut self.data).take(region.end - self.position).read(buffer)?
        };
        self.position += length as u64;
        Ok(length)
    }
}
