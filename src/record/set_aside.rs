//! Large replies that wait in a temporary file until they are judged, a few at a time.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::{Arc, Mutex};

use super::{Exchange, Failure, Record};
use crate::limits::{CALL_RESULT_BYTES, Limit};
use crate::lock;
use crate::protocol::Message;

/// A file without a name, which goes when the last reply in it is dropped.
#[derive(Clone, Debug)]
pub(crate) struct ReplyFile(Arc<Mutex<File>>);

/// Where the text of one reply is.
#[derive(Clone, Debug)]
pub struct SetAside {
    file: ReplyFile,
    offset: u64,
    bytes: usize,
    /// The memory that it takes as a message.
    held_bytes: usize,
}

impl ReplyFile {
    pub(crate) fn new() -> io::Result<Self> {
        Ok(Self(Arc::new(tempfile::tempfile()?.into())))
    }

    pub(crate) fn add(&self, reply: &Message) -> io::Result<SetAside> {
        let mut file = lock(&self.0);
        let offset = file.seek(SeekFrom::End(0))?;
        file.write_all(reply.text.as_bytes())?;
        let (bytes, held_bytes) = (reply.text.len(), reply.held_bytes());
        Ok(SetAside { file: self.clone(), offset, bytes, held_bytes })
    }
}

impl SetAside {
    fn text(&self) -> io::Result<String> {
        let mut file = lock(&self.file.0);
        file.seek(SeekFrom::Start(self.offset))?;
        let mut text = String::with_capacity(self.bytes);
        (&*file).take(self.bytes as u64).read_to_string(&mut text)?;
        Ok(text)
    }
}

impl Exchange {
    /// To a rule, an exchange whose reply is in the file looks like one that a limit cut off.
    pub(super) fn release(&mut self) {
        (self.reply, self.failure) = (None, Some(Failure::Limit(Limit::Memory)));
    }

    fn restore(&mut self) {
        let text = self.set_aside.as_ref().and_then(|reply| reply.text().ok());
        match text.and_then(|text| Message::parse(&text).ok()?) {
            Some(reply) => (self.reply, self.failure) = (Some(reply), None),
            None => self.set_aside = None,
        }
    }
}

impl Record {
    /// Shows the record to `read` as often as it takes for every reply to have been in it once.
    pub fn in_parts(&mut self, mut read: impl FnMut(&Self)) {
        let mut waiting = Vec::new();
        for (place, transcript) in self.transcripts.iter().enumerate() {
            let size = |x: &Exchange| Some((place, x.index, x.set_aside.as_ref()?.held_bytes));
            waiting.extend(transcript.exchanges.iter().filter_map(size));
        }
        let mut rest = &waiting[..];
        loop {
            let mut bytes = 0;
            let fits = |(_, _, size): &&(_, _, usize)| {
                let had_room = bytes < CALL_RESULT_BYTES;
                bytes += size;
                had_room
            };
            let part;
            (part, rest) = rest.split_at(rest.iter().take_while(fits).count());
            part.iter().for_each(|(at, x, _)| self.transcripts[*at].exchanges[*x].restore());
            read(self);
            part.iter().for_each(|(at, x, _)| self.transcripts[*at].exchanges[*x].release());
            if rest.is_empty() {
                return;
            }
        }
    }
}
