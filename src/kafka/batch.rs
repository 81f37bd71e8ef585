//! A batch of polled records, copied out of librdkafka's scattered memory for the thread that takes it.

use std::ops::Range;

use rdkafka::Message;
use rdkafka::message::{BorrowedHeaders, BorrowedMessage, OwnedHeaders};

pub(super) struct RecordBatch {
    items: Vec<Polled<Range<usize>>>,
    bytes: Vec<u8>,
    /// The headers of those records that have any, by partition and offset. Only dead letters need them.
    headers: Option<Vec<((i32, i64), OwnedHeaders)>>,
}

pub(super) enum Polled<Bytes> {
    Record(ConsumedRecord<Bytes>),
    /// A partition has no more for now, and is at this offset.
    End(i32, Option<i64>),
}

pub(super) struct ConsumedRecord<Bytes> {
    pub partition: i32,
    pub offset: i64,
    pub milliseconds: Option<i64>,
    pub key: Option<Bytes>,
    /// A tombstone has no payload.
    pub payload: Option<Bytes>,
}

impl RecordBatch {
    const RECORDS: usize = 1024;
    const BYTES: usize = 256 << 10;

    pub fn new(keeps_headers: bool) -> Self {
        RecordBatch {
            items: Vec::new(),
            bytes: Vec::new(),
            headers: if keeps_headers {
                Some(Vec::new())
            } else {
                None
            },
        }
    }

    #[inline]
    pub fn is_full(&self) -> bool {
        self.items.len() >= Self::RECORDS || self.bytes.len() >= Self::BYTES
    }

    /// Makes an empty batch with as much room as this one.
    pub fn empty_like(&self) -> Self {
        RecordBatch {
            items: Vec::with_capacity(self.items.capacity()),
            bytes: Vec::with_capacity(self.bytes.capacity()),
            ..Self::new(self.headers.is_some())
        }
    }

    #[inline]
    pub fn add_record(&mut self, record: &BorrowedMessage<'_>) {
        let mut copy = |bytes: &[u8]| {
            self.bytes.extend_from_slice(bytes);
            self.bytes.len() - bytes.len()..self.bytes.len()
        };
        let key = record.key().map(&mut copy);
        let payload = record.payload().map(&mut copy);
        let partition = record.partition();
        let offset = record.offset();
        let milliseconds = record.timestamp().to_millis();
        if let Some(kept) = &mut self.headers
            && let Some(headers) = record.headers().map(BorrowedHeaders::detach)
        {
            kept.push(((partition, offset), headers));
        }
        self.items.push(Polled::Record(ConsumedRecord {
            partition,
            offset,
            milliseconds,
            key,
            payload,
        }));
    }

    /// A copy of the headers that one of its records came with.
    pub fn headers_of(&self, record: &ConsumedRecord<&[u8]>) -> OwnedHeaders {
        let mut kept = self.headers.iter().flatten();
        match kept.find(|(place, _)| *place == (record.partition, record.offset)) {
            Some((_, headers)) => headers.clone(),
            None => OwnedHeaders::new(),
        }
    }

    /// Forgets the first of its items, which have been taken.
    pub fn drop_first(&mut self, count: usize) {
        self.items.drain(..count);
    }

    pub fn add_end(&mut self, partition: i32, position: Option<i64>) {
        self.items.push(Polled::End(partition, position));
    }

    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = Polled<&[u8]>> {
        let bytes = |place: &Option<Range<usize>>| place.clone().map(|place| &self.bytes[place]);
        self.items.iter().map(move |polled| match *polled {
            Polled::Record(ConsumedRecord {
                partition,
                offset,
                milliseconds,
                ref key,
                ref payload,
            }) => Polled::Record(ConsumedRecord {
                partition,
                offset,
                milliseconds,
                key: bytes(key),
                payload: bytes(payload),
            }),
            Polled::End(partition, position) => Polled::End(partition, position),
        })
    }
}
