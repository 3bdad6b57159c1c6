//! [`LocalChannel`] carries messages between the host and a viewer in the same process. Neither end blocks, and an end
//! allocates nothing while the other keeps up, so it is safe on the frame thread.

use rtrb::{Consumer, Producer, PushError, RingBuffer};
use std::collections::VecDeque;

const RING_CAPACITY: usize = 1024;

/// One end of a two-way channel, which preserves order and drops nothing while the other end exists.
pub struct LocalChannel<Out, In> {
    sender: Producer<Out>,
    receiver: Consumer<In>,
    /// Messages that did not fit in the ring buffer.
    backlog: VecDeque<Out>,
}

pub fn create_channel_pair<A, B>() -> (LocalChannel<A, B>, LocalChannel<B, A>) {
    let (to_b, from_a) = RingBuffer::new(RING_CAPACITY);
    let (to_a, from_b) = RingBuffer::new(RING_CAPACITY);
    let end_a = LocalChannel { sender: to_b, receiver: from_b, backlog: VecDeque::with_capacity(1) };
    let end_b = LocalChannel { sender: to_a, receiver: from_a, backlog: VecDeque::with_capacity(1) };
    (end_a, end_b)
}

impl<Out, In> LocalChannel<Out, In> {
    pub fn send(&mut self, message: Out) {
        self.backlog.push_back(message);
        self.flush();
    }

    fn flush(&mut self) {
        while let Some(message) = self.backlog.pop_front() {
            if let Err(PushError::Full(message)) = self.sender.push(message)
                && !self.sender.is_abandoned()
            {
                self.backlog.push_front(message);
                return;
            }
        }
    }

    /// Returns the messages that have arrived. Call it often, as it also flushes the backlog.
    pub fn receive(&mut self) -> impl Iterator<Item = In> {
        self.flush();
        std::iter::from_fn(|| self.receiver.pop().ok())
    }
}

#[cfg(test)]
mod tests {
    use super::{RING_CAPACITY, create_channel_pair};

    #[test]
    fn backlog_is_delivered_in_order() {
        let (mut sender, mut receiver) = create_channel_pair::<usize, ()>();
        let message_count = RING_CAPACITY + 10;
        for message in 0..message_count {
            sender.send(message);
        }
        let mut received: Vec<_> = receiver.receive().collect();
        assert_eq!(received.len(), RING_CAPACITY);
        assert_eq!(sender.receive().count(), 0);
        received.extend(receiver.receive());
        assert_eq!(received, Vec::from_iter(0..message_count));
    }
}
