//! [`TokenBucket`], the rate limiter for a guest's requests, datagrams and downlink bandwidth.

use crate::protocol::TICK_SECONDS;

/// A budget that refills at a constant rate. Its balance may become negative.
pub(super) struct TokenBucket {
    tokens: f32,
    tokens_per_second: f32,
    capacity: f32,
}

impl TokenBucket {
    /// Creates a full bucket.
    pub(super) fn new(tokens_per_second: f32, capacity: f32) -> Self {
        Self { tokens: capacity, tokens_per_second, capacity }
    }

    pub(super) fn tokens(&self) -> f32 {
        self.tokens
    }

    /// Adds one tick's tokens.
    pub(super) fn refill(&mut self) {
        self.tokens = (self.tokens + self.tokens_per_second * TICK_SECONDS).min(self.capacity);
    }

    /// Subtracts `cost` unconditionally, and returns whether the balance covered it.
    pub(super) fn consume(&mut self, cost: f32) -> bool {
        self.tokens -= cost;
        self.tokens >= 0.0
    }

    /// Raises the balance to at least `-max_debt`.
    pub(super) fn limit_debt(&mut self, max_debt: f32) {
        self.tokens = self.tokens.max(-max_debt);
    }
}

#[cfg(test)]
mod tests {
    use super::TokenBucket;

    #[test]
    fn refill_stops_at_capacity() {
        let mut bucket = TokenBucket::new(900.0, 5.0);
        assert!(bucket.consume(5.0));
        bucket.refill();
        assert_eq!(bucket.tokens(), 5.0);
    }

    #[test]
    fn failed_consume_is_still_charged() {
        let mut bucket = TokenBucket::new(1.0, 5.0);
        assert!(!bucket.consume(8.0));
        assert_eq!(bucket.tokens(), -3.0);
        bucket.limit_debt(1.0);
        assert_eq!(bucket.tokens(), -1.0);
    }
}
