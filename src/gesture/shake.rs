//! [`ShakeDetector`] recognizes a shake from a hand's stage positions, whatever it holds: three fast strokes or five
//! slow ones, each opposite to the previous one.

use glam::Vec3;

/// Three fast strokes or five slow ones, with a margin for rounding.
const MIN_STROKE_SCORE: f32 = 2.95;
/// The minimum length of a stroke in metres, and its minimum mean speed in m/s.
const MIN_STROKE_LENGTH: f32 = 0.035;
const MIN_STROKE_SPEED: f32 = 0.25;
const MAX_STROKE_SECONDS: f64 = 0.45;
/// A slower stroke may be an ordinary change of direction, so it scores `SLOW_STROKE_SCORE` instead of 1.
const MAX_FAST_STROKE_SECONDS: f64 = 0.21;
const SLOW_STROKE_SCORE: f32 = 0.6;
/// A stroke ends once the hand has moved back by this many metres.
const REVERSAL_DISTANCE: f32 = 0.015;
/// A stroke that has not ended after this long is abandoned.
const STROKE_TIMEOUT_SECONDS: f64 = MAX_STROKE_SECONDS + 0.1;
/// A hand that stays within this many metres has not started a stroke.
const REST_DISTANCE: f32 = 0.003;

#[derive(Clone, Copy)]
struct TimedPosition {
    time: f64,
    position: Vec3,
}

#[derive(Clone, Copy)]
struct Stroke {
    start: TimedPosition,
    /// The point farthest from `start` so far.
    farthest: TimedPosition,
}

#[derive(Default)]
pub(super) struct ShakeDetector {
    stroke: Option<Stroke>,
    last_direction: Vec3,
    /// The sum of the scores of the consecutive, alternating strokes so far.
    stroke_score: f32,
}

impl ShakeDetector {
    /// Moves the current stroke by `offset`, so that a tracking jump does not count as motion.
    pub(super) fn translate_stroke(&mut self, offset: Vec3) {
        if let Some(stroke) = &mut self.stroke {
            stroke.start.position += offset;
            stroke.farthest.position += offset;
        }
    }

    /// Call it when tracking was interrupted, so that the next stroke starts a new count.
    pub(super) fn discard_stroke(&mut self) {
        self.stroke = None;
    }

    /// Processes the hand's `position` at `time`. Returns `Some(true)` at each stroke of a shake, and `Some(false)`
    /// when the shake ends.
    pub(super) fn update(&mut self, time: f64, position: Vec3) -> Option<bool> {
        let sample = TimedPosition { time, position };
        let empty_stroke = Stroke { start: sample, farthest: sample };
        let Stroke { start, farthest } = *self.stroke.get_or_insert(empty_stroke);
        let displacement = farthest.position - start.position;
        let distance = position.distance(start.position);
        let was_shaking = self.stroke_score >= MIN_STROKE_SCORE;
        // After a gap in tracking, the stroke is too old to count.
        let is_current = time - farthest.time <= MAX_STROKE_SECONDS;
        let has_reversed = is_current
            && displacement.length() > REVERSAL_DISTANCE
            && (farthest.position - position).dot(displacement.normalize()) > REVERSAL_DISTANCE;
        if has_reversed {
            self.score_stroke(displacement, farthest.time - start.time);
            self.stroke = Some(Stroke { start: farthest, farthest: sample });
        } else if time - start.time > STROKE_TIMEOUT_SECONDS || distance.max(displacement.length()) < REST_DISTANCE {
            self.stroke_score = 0.0;
            self.stroke = Some(empty_stroke);
        } else if distance > displacement.length() {
            self.stroke = Some(Stroke { start, farthest: sample });
        }
        let is_shaking = self.stroke_score >= MIN_STROKE_SCORE;
        (is_shaking != was_shaking || (is_shaking && has_reversed)).then_some(is_shaking)
    }

    /// Adds a completed stroke that took `duration` seconds to the score, or restarts the score.
    fn score_stroke(&mut self, displacement: Vec3, duration: f64) {
        let is_valid = displacement.length() >= MIN_STROKE_LENGTH.max(MIN_STROKE_SPEED * duration as f32);
        let direction = displacement.normalize();
        let previous_score = if direction.dot(self.last_direction) < -0.5 { self.stroke_score } else { 0.0 };
        let score = if duration <= MAX_FAST_STROKE_SECONDS { 1.0 } else { SLOW_STROKE_SCORE };
        self.stroke_score = if is_valid { score + previous_score } else { 0.0 };
        self.last_direction = direction;
    }
}

#[cfg(test)]
mod tests {
    use super::{ShakeDetector, Vec3};

    #[test]
    fn third_fast_stroke_starts_a_shake() {
        let mut detector = ShakeDetector::default();
        let samples = [(0.0, 0.0), (0.1, 0.1), (0.2, 0.0), (0.3, 0.1), (0.4, 0.0)];
        let results = samples.map(|(time, x): (f64, f32)| detector.update(time, Vec3::X * x));
        assert_eq!(results, [None, None, None, None, Some(true)]);
    }
}
