//! Lets small chunks share a frame.
//!
//! HTTP/2 libraries take a few thousand unread frames of under 256 bytes for an attack, and close the connection.
//! tonic sends a frame whenever its stream has to wait, which with one tiny file to a chunk is after each.

use std::collections::VecDeque;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use tokio_stream::adapters::Fuse;
use tokio_stream::{Stream, StreamExt};

use crate::v1::Chunk;

const LEAST_BYTES: usize = 4 << 10;

/// The same chunks, held back until there are enough of them, an error, or no more.
pub fn bunched<E: Unpin>(chunks: impl Stream<Item = Result<Chunk, E>> + Unpin) -> impl Stream<Item = Result<Chunk, E>> {
    Bunched { chunks: chunks.fuse(), held: VecDeque::new(), bytes: 0 }
}

struct Bunched<S, E> {
    chunks: Fuse<S>,
    held: VecDeque<Result<Chunk, E>>,
    /// Of the bunch that is being gathered or given out.
    bytes: usize,
}

impl<S: Stream<Item = Result<Chunk, E>> + Unpin, E: Unpin> Stream for Bunched<S, E> {
    type Item = S::Item;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<S::Item>> {
        if self.held.is_empty() {
            self.bytes = 0;
        }
        while self.bytes < LEAST_BYTES {
            let Some(next) = ready!(Pin::new(&mut self.chunks).poll_next(context)) else { break };
            self.bytes += next.as_ref().map_or(LEAST_BYTES, |chunk| chunk.digest.len() + chunk.data.len());
            self.held.push_back(next);
        }
        Poll::Ready(self.held.pop_front())
    }
}

#[cfg(test)]
mod tests {
    use std::task::Waker;

    use tokio_stream::wrappers::UnboundedReceiverStream;

    use super::*;

    #[test]
    fn tiny_chunks_come_out_together_and_in_order() {
        let (sender, receiver) = tokio::sync::mpsc::unbounded_channel();
        let mut stream = Box::pin(bunched(UnboundedReceiverStream::new(receiver)));
        let mut ready_now = || {
            let next = || match stream.as_mut().poll_next(&mut Context::from_waker(Waker::noop())) {
                Poll::Ready(chunk) => chunk.map(|chunk: Result<Chunk, ()>| chunk.unwrap().data[0]),
                Poll::Pending => None,
            };
            Vec::from_iter(std::iter::from_fn(next))
        };
        let mut bunches = Vec::new();
        for number in 0..100 {
            sender.send(Ok(Chunk { digest: "d".repeat(64), data: vec![number], last: true })).unwrap();
            bunches.extend(Some(ready_now()).filter(|bunch| !bunch.is_empty()));
        }
        drop(sender);
        bunches.push(ready_now());
        assert_eq!(bunches, [Vec::from_iter(0..64), Vec::from_iter(64..100)]);
    }
}
