//! Server-sent events, with the size limit that the parser lacks.

use std::sync::{Arc, Mutex};

use bytes::Bytes;
use futures::stream::{BoxStream, Stream, StreamExt};
use sse_stream::{Sse, SseByteStream};

use crate::limits::{Held, Limit, MESSAGE_BYTES, MIB};
use crate::lock;
use crate::record::{Failure, NetworkError, NoMessage};

pub struct Events {
    events: BoxStream<'static, Result<Sse, sse_stream::Error>>,
    /// The bytes that have come since the last event.
    pending: Arc<Mutex<Held>>,
}

impl Events {
    pub fn new(chunks: impl Stream<Item = Result<Bytes, Failure>> + Send + 'static) -> Self {
        let pending = Arc::new(Mutex::new(Held::default()));
        let counted = pending.clone();
        let limited = chunks.map(move |chunk| {
            let chunk = chunk?;
            let mut pending = lock(&counted);
            pending.grow(chunk.len())?;
            // A chunk may also hold the start of the next event.
            if pending.bytes() > MESSAGE_BYTES + MIB {
                Err(Failure::from(Limit::Message))
            } else {
                Ok(chunk)
            }
        });
        Self { events: SseByteStream::new(limited).boxed(), pending }
    }

    pub async fn next(&mut self) -> Result<Option<Sse>, Failure> {
        let event = self.events.next().await.transpose().map_err(|error| match error {
            sse_stream::Error::Body(cause) => match cause.downcast::<Failure>() {
                Ok(failure) => *failure,
                Err(other) => NetworkError::Lost(other.to_string()).into(),
            },
            other => NoMessage::MalformedStream(other.to_string()).into(),
        })?;
        *lock(&self.pending) = Held::default();
        match &event {
            Some(Sse { data: Some(data), .. }) if data.len() > MESSAGE_BYTES => {
                Err(Limit::Message.into())
            }
            _ => Ok(event),
        }
    }
}

/// An event's fields, for the trace.
pub(crate) fn spell(event: &Sse) -> String {
    let retry = event.retry.map(|ms| ms.to_string());
    let fields =
        [("event", &event.event), ("id", &event.id), ("retry", &retry), ("data", &event.data)];
    let line =
        |(name, value): (&str, &Option<String>)| Some(format!("{name}: {}\n", value.as_ref()?));
    fields.into_iter().filter_map(line).collect()
}

/// The event that [`spell`] has written. Its data comes last, and may have several lines.
pub(crate) fn read(spelled: &str) -> Sse {
    let layout = crate::pattern!(r"^(?:event: (.*)\n)?(?:id: (.*)\n)?(?:retry: .*\n)?(data: )?");
    let Some(fields) = layout.captures(spelled) else { return Sse::default() };
    let field = |number| fields.get(number).map(|it| it.as_str().to_owned());
    let data = fields.get(3).map(|name| &spelled[name.end()..]);
    let data = data.map(|it| it.strip_suffix('\n').unwrap_or(it).to_owned());
    Sse { event: field(1), id: field(2), data, retry: None }
}
