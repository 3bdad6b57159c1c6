//! Estimates the velocity that a thrower intended, in [`estimate_release_velocity`].
//!
//! The fingers open late, when the hand is already slowing and turning, and any one sample is noisy. So a
//! [`Polynomial`] is fitted to the last samples, and its derivative is read at its peak speed.

use super::pose_sample::{PoseSample, Velocity, compute_rotation_vector};
use crate::table::MIN_THROW_SPEED;
use glam::{DVec3, Vec3};

/// The fingers open up to this long after the intended moment of release.
const MAX_RELEASE_DELAY_SECONDS: f64 = 0.065;
/// The duration that the fit covers. It is extended at low sample rates.
const FIT_WINDOW_SECONDS: f64 = 0.19;
const TERM_COUNT: usize = 6;
/// The noise of a tracked position in metres, and of a measured velocity in metres a second.
const POSITION_NOISE: f64 = 0.002;
const VELOCITY_NOISE: f64 = 0.03;
/// The typical magnitude of each coefficient in a human throw, in metres. It regularizes the fit when samples are few.
const COEFFICIENT_PRIORS: [f64; TERM_COUNT] = [1e4, 10.0, 0.2, 0.05, 0.02, 0.008];
/// Speeds within this many metres a second of the peak might be the peak.
const PEAK_SPEED_TOLERANCE: f64 = 0.02;
/// Rotations are fitted as arcs of this radius in metres, so that the same noise figures apply.
const HAND_LENGTH: f32 = 0.15;
/// A thrower's hand still moves faster than this, in m/s, when the fingers open. A slower one is placing the piece.
const MIN_FINAL_SPEED: f32 = 0.65;
/// The final velocity is averaged over at least this many seconds, against position noise.
const FINAL_WINDOW_SECONDS: f64 = 0.03;
/// And over at least this many intervals, against timestamp errors, if they lie within `RECENT_WINDOW_SECONDS`.
const FINAL_INTERVAL_COUNT: usize = 3;
/// Older samples than this many seconds may refine an estimate, but not contradict it.
const RECENT_WINDOW_SECONDS: f64 = 0.095;
/// The fewest samples in `RECENT_WINDOW_SECONDS` that give an estimate by themselves.
const MIN_RECENT_SAMPLES: usize = 6;
/// The difference in m/s between two estimates that noise does not explain.
const MAX_DISAGREEMENT: f32 = 0.3;
/// The search for the peak divides its time range into this many steps.
const PEAK_SEARCH_STEP_COUNT: i32 = 75;

/// One weighted equation of a least-squares fit.
struct Observation {
    /// The basis functions, or their derivatives, at the sample's time.
    terms: [f64; TERM_COUNT],
    value: DVec3,
    /// The inverse of the variance of `value`.
    weight: f64,
}

impl Observation {
    /// Uses `velocity` if it was measured, and `position` otherwise. `time` is normalized: one unit of it is
    /// `half_window` seconds.
    fn new(time: f64, half_window: f64, position: Vec3, velocity: Option<Vec3>) -> Self {
        match velocity {
            Some(velocity) => Self {
                terms: evaluate_basis_derivative(time),
                value: velocity.as_dvec3() * half_window,
                weight: (VELOCITY_NOISE * half_window).powi(-2),
            },
            None => Self { terms: evaluate_basis(time), value: position.as_dvec3(), weight: POSITION_NOISE.powi(-2) },
        }
    }
}

/// The coefficients of a polynomial in normalized time, from -1 to 1, lowest power first.
struct Polynomial([DVec3; TERM_COUNT]);

fn evaluate_basis(time: f64) -> [f64; TERM_COUNT] {
    std::array::from_fn(|power| time.powi(power as i32))
}

fn evaluate_basis_derivative(time: f64) -> [f64; TERM_COUNT] {
    std::array::from_fn(|power| power as f64 * time.powi(power.saturating_sub(1) as i32))
}

impl Polynomial {
    /// Solves the normal equations for `observations`, regularized by `COEFFICIENT_PRIORS`.
    fn fit(observations: impl Iterator<Item = Observation>) -> Self {
        let mut matrix = [[0.0; TERM_COUNT]; TERM_COUNT];
        let mut right_side = [DVec3::ZERO; TERM_COUNT];
        for (term, prior) in COEFFICIENT_PRIORS.into_iter().enumerate() {
            matrix[term][term] = prior.powi(-2);
        }
        for Observation { terms, value, weight } in observations {
            for row in 0..TERM_COUNT {
                right_side[row] += value * terms[row] * weight;
                for (element, term) in matrix[row].iter_mut().zip(terms) {
                    *element += terms[row] * term * weight;
                }
            }
        }
        // The matrix is positive definite, so Gauss-Jordan elimination needs no row exchanges.
        for pivot in 0..TERM_COUNT {
            let pivot_row = matrix[pivot];
            let pivot_value = right_side[pivot];
            for row in (0..TERM_COUNT).filter(|row| *row != pivot) {
                let factor = matrix[row][pivot] / pivot_row[pivot];
                right_side[row] -= pivot_value * factor;
                for (element, pivot_element) in matrix[row].iter_mut().zip(pivot_row) {
                    *element -= pivot_element * factor;
                }
            }
        }
        Self(std::array::from_fn(|term| right_side[term] / matrix[term][term]))
    }

    fn derivative_at(&self, time: f64) -> Vec3 {
        self.0
            .iter()
            .zip(evaluate_basis_derivative(time))
            .map(|(coefficient, term)| coefficient * term)
            .sum::<DVec3>()
            .as_vec3()
    }
}

/// Estimates the velocity of a piece that is held at `lever` in the hand's frame and released at the last of `samples`:
/// the peak velocity of a throw, or the final velocity of a hand that is placing it.
pub(super) fn estimate_release_velocity<'a>(
    samples: impl DoubleEndedIterator<Item = &'a PoseSample> + Clone,
    lever: Vec3,
) -> Velocity {
    let Some(last) = samples.clone().next_back() else { return Velocity::default() };
    let recent = samples.clone().filter(|sample| last.time - sample.time <= RECENT_WINDOW_SECONDS);
    let is_dense = recent.clone().count() >= MIN_RECENT_SAMPLES;

    let final_velocity = derive_final_velocity(samples.clone(), last, lever);
    // Sparse positions constrain the final velocity poorly, so a measured velocity also counts.
    let measured = compute_measured_velocity(last, lever).filter(|_| !is_dense);
    if final_velocity.linear.length().max(measured.map_or(0.0, Vec3::length)) < MIN_FINAL_SPEED {
        return Velocity { linear: measured.unwrap_or(final_velocity.linear), ..final_velocity };
    }

    let peak = fit_peak_velocity(samples, last, lever);
    if !is_dense {
        return peak;
    }
    let recent_peak = fit_peak_velocity(recent, last, lever);
    let disagreement =
        peak.linear.distance(recent_peak.linear).max(peak.angular.distance(recent_peak.angular) * HAND_LENGTH);
    if disagreement > MAX_DISAGREEMENT { recent_peak } else { peak }
}

/// The linear velocity of the point at `lever`, if the device measured the hand's.
fn compute_measured_velocity(sample: &PoseSample, lever: Vec3) -> Option<Vec3> {
    sample.measured_velocity.map(|velocity| velocity.at_offset(sample.pose.rotation * lever))
}

/// The mean linear and angular velocity over the last few samples up to `last`, from poses.
fn derive_final_velocity<'a>(
    mut samples: impl DoubleEndedIterator<Item = &'a PoseSample> + Clone,
    last: &PoseSample,
    lever: Vec3,
) -> Velocity {
    let oldest = samples.clone().next().filter(|oldest| oldest.time < last.time);
    let intervals_span = samples.clone().nth_back(FINAL_INTERVAL_COUNT).map(|from| last.time - from.time);
    let span = intervals_span.filter(|span| *span <= RECENT_WINDOW_SECONDS).unwrap_or(0.0).max(FINAL_WINDOW_SECONDS);
    let Some(from) = samples.rfind(|from| last.time - from.time >= span).or(oldest) else {
        return Velocity::default();
    };
    let duration = (last.time - from.time) as f32;
    let translation = last.pose.transform_point(lever) - from.pose.transform_point(lever);
    Velocity {
        linear: translation / duration,
        angular: compute_rotation_vector(from.pose.rotation, last.pose.rotation) / duration,
    }
}

/// The velocity at the fastest moment within `MAX_RELEASE_DELAY_SECONDS`, plus one interval, before `last`.
fn fit_peak_velocity<'a>(
    samples: impl DoubleEndedIterator<Item = &'a PoseSample> + Clone,
    last: &PoseSample,
    lever: Vec3,
) -> Velocity {
    let interval = samples.clone().nth_back(1).map_or(0.0, |previous| last.time - previous.time);
    let half_window = FIT_WINDOW_SECONDS.max(interval * 4.2) / 2.0;
    let normalize_time = |time: f64| 1.0 + (time - last.time) / half_window;
    let window = samples.filter(|sample| normalize_time(sample.time) > -1.0);
    let linear_fit = Polynomial::fit(window.clone().map(|sample| {
        let position = sample.pose.transform_point(lever) - last.pose.position;
        Observation::new(normalize_time(sample.time), half_window, position, compute_measured_velocity(sample, lever))
    }));
    let angular_fit = Polynomial::fit(window.map(|sample| {
        let arc = compute_rotation_vector(last.pose.rotation, sample.pose.rotation) * HAND_LENGTH;
        let arc_velocity = sample.measured_velocity.map(|velocity| velocity.angular * HAND_LENGTH);
        Observation::new(normalize_time(sample.time), half_window, arc, arc_velocity)
    }));

    let candidate_times = (0..=PEAK_SEARCH_STEP_COUNT).map(|step| {
        let delay = (MAX_RELEASE_DELAY_SECONDS + interval) * f64::from(step) / f64::from(PEAK_SEARCH_STEP_COUNT);
        normalize_time(last.time - delay)
    });
    let speed_at = |time: f64| linear_fit.derivative_at(time).length() / half_window as f32;
    let max_speed = candidate_times.clone().map(speed_at).fold(0.0, f32::max);
    // The speed is almost constant near its peak, so the time of the peak is a softmax-weighted mean.
    let mut weighted_time_sum = 0.0;
    let mut weight_sum = 0.0;
    for time in candidate_times {
        let weight = (f64::from(speed_at(time) - max_speed) / PEAK_SPEED_TOLERANCE).exp();
        weighted_time_sum += time * weight;
        weight_sum += weight;
    }
    let peak_time = if max_speed >= MIN_THROW_SPEED { weighted_time_sum / weight_sum } else { 1.0 };
    Velocity {
        linear: linear_fit.derivative_at(peak_time) / half_window as f32,
        angular: angular_fit.derivative_at(peak_time) / half_window as f32 / HAND_LENGTH,
    }
}

#[cfg(test)]
mod tests {
    use super::{Observation, Polynomial, Vec3};

    #[test]
    fn fit_recovers_a_constant_velocity() {
        let velocity = Vec3::new(0.2, -0.1, 0.05);
        let times = (-10..=10).map(|step| f64::from(step) / 10.0);
        let fit = Polynomial::fit(times.map(|time| Observation::new(time, 1.0, velocity * time as f32, None)));
        assert!(fit.derivative_at(0.5).distance(velocity) < 1e-3);
    }
}
