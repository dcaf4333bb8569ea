//! A write-ahead log in CSV, which senders in several processes may share.
//!
//! Each call of a sender opens and locks the file, replays the records that others have appended,
//! and appends its own. Records are numbered, so a position survives rotation and a change of line
//! terminators.

use std::fs::{File, OpenOptions};
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::EventId;
use super::record::{
    LogLabels, OPERATIONS, Record, append_cell, parse_id, parse_number, split_cells,
};
use crate::{Error, Result, ensure};

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

impl From<io::Error> for Error {
    /// The error with an empty path, for the caller to fill in.
    fn from(source: io::Error) -> Self {
        Self::Io { path: PathBuf::new(), source }
    }
}

/// The arguments of [`LiveSender::open_log`](super::LiveSender::open_log).
#[derive(Clone, Debug)]
pub struct LogOptions {
    /// The file. It is created whenever it does not exist.
    pub path: PathBuf,
    /// The header, and the cells of the states and actions.
    pub labels: LogLabels,
    /// Whether to flush each record to the storage device, so that it survives a power failure.
    pub sync: bool,
}

/// The latest record that a sender's state includes.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LogPosition {
    /// Its number. Records are numbered from 1, so 0 means none.
    #[serde(rename = "record")]
    pub record_number: u64,
    /// Its event, which distinguishes it from the record of that number in another log.
    #[serde(rename = "event")]
    id: Option<EventId>,
    /// The byte at which its line started. It is only a hint, since the file may have changed.
    offset: u64,
}

#[derive(Debug)]
pub struct LogFile {
    options: LogOptions,
    pub position: LogPosition,
    /// The open file, between [`Self::lock`] and [`Self::unlock`].
    locked_file: Option<File>,
    /// The file's length and last line when it was last read or written.
    length: u64,
    last_line: Vec<u8>,
    line_terminator: &'static [u8],
}

impl LogFile {
    pub fn new(options: LogOptions, position: LogPosition) -> Self {
        let (locked_file, last_line) = (None, Vec::new());
        Self { options, position, locked_file, length: 0, last_line, line_terminator: b"\n" }
    }

    /// Opens and locks the file, and calls `apply` on each record after `position`.
    ///
    /// A partly written last line was never acknowledged, and is removed.
    pub fn lock(&mut self, apply: &mut dyn FnMut(Record) -> Result<()>) -> Result<()> {
        let result = self.open_locked().map_err(Error::from).and_then(|file| {
            if !self.is_unchanged(&file)? {
                self.last_line.clear();
                self.read_records(&file, apply)?;
            }
            self.locked_file = Some(file);
            Ok(())
        });
        result.map_err(|error| self.add_path(error))
    }

    pub fn unlock(&mut self) {
        // Closing would not release the lock while a forked process has the descriptor.
        _ = self.locked_file.take().map(|file| file.unlock());
    }

    /// Appends `record` to the locked file with one write. After an error the file is unchanged.
    pub fn append(&mut self, record: &Record) -> Result<()> {
        let mut file = self.locked_file.as_ref().expect("the caller has locked the file");
        let mut bytes = Vec::with_capacity(128);
        if self.length == 0 {
            bytes = self.format_header();
        }
        if !self.last_line.ends_with(b"\n") {
            bytes.extend(self.line_terminator);
        }
        let (line_start, record_number) = (bytes.len(), self.position.record_number + 1);
        record.format_row(record_number, &self.options.labels, &mut bytes);
        bytes.extend(self.line_terminator);
        let result = file.write_all(&bytes);
        if let Err(error) = result.and_then(|()| match self.options.sync {
            true => file.sync_data(),
            false => Ok(()),
        }) {
            // If this fails too, the next `lock` removes the partial line.
            _ = self.truncate(self.length);
            return Err(self.add_path(error.into()));
        }
        let offset = self.length + line_start as u64;
        self.position = LogPosition { record_number, id: record.id().cloned(), offset };
        self.length += bytes.len() as u64;
        bytes.drain(..line_start);
        self.last_line = bytes;
        Ok(())
    }

    fn open_locked(&self) -> io::Result<File> {
        let file =
            OpenOptions::new().read(true).append(true).create(true).open(&self.options.path)?;
        loop {
            match file.lock() {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                result => return result.map(|()| file),
            }
        }
    }

    /// Whether `file` still ends with `last_line` at `length`.
    fn is_unchanged(&self, mut file: &File) -> io::Result<bool> {
        if self.last_line.is_empty() {
            return Ok(false);
        }
        let mut tail = vec![0; self.last_line.len() + 1];
        file.seek(SeekFrom::Start(self.length - self.last_line.len() as u64))?;
        let byte_count = file.read(&mut tail)?;
        Ok(tail[..byte_count] == self.last_line)
    }

    fn read_records(
        &mut self,
        file: &File,
        apply: &mut dyn FnMut(Record) -> Result<()>,
    ) -> Result<()> {
        let mut lines = LineReader::new(file)?;
        let header = lines.read_cells()?.unwrap_or_default();
        if header != self.options.labels.columns {
            ensure!(
                self.format_header().starts_with(&lines.line),
                "it is not a sender's log of this game; expected the header {}",
                self.options.labels.columns.join(",")
            );
            if !lines.line.is_empty() {
                self.truncate(0)?;
            }
            self.length = 0;
            return Ok(());
        }
        ensure!(
            !lines.line.trim_ascii_end().contains(&b'\r'),
            "its line terminator is CR; expected LF or CRLF"
        );
        self.line_terminator = if lines.line.ends_with(b"\r\n") { b"\r\n" } else { b"\n" };
        let (mut last_line, body_offset) = (lines.line.clone(), lines.end);
        lines.seek(self.position.offset)?;
        let is_hint_valid = lines.read_cells()?.is_some_and(|cells| self.is_position(&cells));
        lines.seek(if is_hint_valid { self.position.offset } else { body_offset })?;

        while let Some(cells) = lines.read_cells()? {
            let offset = lines.end - lines.line.len() as u64;
            let is_complete = cells.len() == header.len()
                && cells.last().is_some_and(|cell| OPERATIONS.contains(&cell.as_str()));
            if !is_complete && !lines.line.ends_with(b"\n") && cells != header {
                self.truncate(offset)?;
                lines.end = offset;
                break;
            }
            last_line.clone_from(&lines.line);
            if cells == header || cells.iter().all(|cell| cell.trim().is_empty()) {
                continue;
            }
            let last_number = self.position.record_number;
            let locate_error = |error| match error {
                Error::Invalid(message) => Error::Invalid(format!(
                    "in the line {:?} at byte {offset}, {message}",
                    String::from_utf8_lossy(lines.line.trim_ascii_end())
                )),
                other => other,
            };
            let record_number = self.parse_record_number(&cells).map_err(locate_error)?;
            if record_number == last_number {
                ensure!(
                    self.is_position(&cells),
                    "its record {record_number} is not this sender's; expected this sender's log, \
                     or a new file"
                );
                self.position.offset = offset;
            }
            if record_number <= last_number {
                continue;
            }
            ensure!(
                last_number == 0 || record_number == last_number + 1,
                "it lacks the records {} to {}; if it was rotated, concatenate the files",
                last_number + 1,
                record_number - 1
            );
            Record::parse_row(&cells, &self.options.labels)
                .and_then(&mut *apply)
                .map_err(locate_error)?;
            self.position = LogPosition { record_number, id: parse_id(&cells[0]), offset };
        }
        (self.length, self.last_line) = (lines.end, last_line);
        Ok(())
    }

    fn parse_record_number(&self, cells: &[String]) -> Result<u64> {
        let column_count = self.options.labels.columns.len();
        ensure!(
            cells.len() == column_count,
            "there are {} cells; expected {column_count}",
            cells.len()
        );
        parse_number("record", &cells[column_count - 2])
    }

    /// Whether `cells` is the record at `position`.
    fn is_position(&self, cells: &[String]) -> bool {
        let LogPosition { record_number, id, .. } = &self.position;
        // A spreadsheet saves a long integer as, for example, 1.23457E+14.
        self.parse_record_number(cells).is_ok_and(|number| number == *record_number)
            && (parse_id(&cells[0]) == *id || cells[0].contains("E+"))
    }

    /// The header without a line terminator. A byte-order mark declares UTF-8 to spreadsheets.
    fn format_header(&self) -> Vec<u8> {
        let LogLabels { columns, actions, .. } = &self.options.labels;
        let is_ascii = columns.iter().chain(actions).all(|label| label.is_ascii());
        let mut header = if is_ascii { Vec::new() } else { BYTE_ORDER_MARK.to_vec() };
        columns.iter().for_each(|column| append_cell(&mut header, column));
        header.pop();
        header
    }

    /// Windows cannot truncate through a handle that was opened for appending.
    fn truncate(&self, length: u64) -> io::Result<()> {
        OpenOptions::new().write(true).open(&self.options.path)?.set_len(length)
    }

    fn add_path(&self, error: Error) -> Error {
        let path = self.options.path.clone();
        match error {
            Error::Io { source, .. } => Error::Io { path, source },
            Error::Invalid(message) => Error::Invalid(format!("log is {path:?}: {message}")),
            other => other,
        }
    }
}

/// Reads a file's lines as cells, up to the length that the file had at the start.
struct LineReader<'a> {
    reader: BufReader<&'a File>,
    parser: csv_core::Reader,
    file_length: u64,
    /// The latest line, with its terminator if it has one.
    line: Vec<u8>,
    /// The offset of the byte after `line`.
    end: u64,
}

impl<'a> LineReader<'a> {
    fn new(mut file: &'a File) -> io::Result<Self> {
        file.rewind()?;
        let (file_length, parser) = (file.metadata()?.len(), csv_core::Reader::new());
        Ok(Self { reader: BufReader::new(file), parser, file_length, line: Vec::new(), end: 0 })
    }

    fn seek(&mut self, offset: u64) -> io::Result<()> {
        self.end = self.reader.seek(SeekFrom::Start(offset.min(self.file_length)))?;
        Ok(())
    }

    fn read_cells(&mut self) -> io::Result<Option<Vec<String>>> {
        self.line.clear();
        let mut remainder = (&mut self.reader).take(self.file_length - self.end);
        self.end += remainder.read_until(b'\n', &mut self.line)? as u64;
        Ok((!self.line.is_empty()).then(|| split_cells(&mut self.parser, &self.line)))
    }
}
