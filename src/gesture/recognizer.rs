//! [`GestureRecognizer`] runs the gestures of both hands, and then the table drag that they share.

use super::context::{HandContext, send_or_log};
use super::effects::GestureEffects;
use super::hand::HandGestures;
use super::table_transform::TableDrag;
use crate::input::{HandState, TableTransform};
use crate::protocol::Intent;
use crate::replica::Replica;

/// The most that one update advances the gesture time. It exceeds every gesture's timeout.
const MAX_TIME_STEP_SECONDS: f64 = 1.0;

/// The gesture state of one player.
#[derive(Default)]
pub struct GestureRecognizer {
    hands: [HandGestures; 2],
    table_drag: TableDrag,
    /// The last finite time given to `update`.
    input_time: f64,
    /// Follows `input_time`, but never decreases and skips long gaps, so no timeout depends on the input's clock.
    time: f64,
    pub effects: GestureEffects,
}

impl GestureRecognizer {
    /// Processes the frame at `input_time` seconds, and replaces `self.effects`. A hand for which `is_using_panel` is
    /// true starts no gesture. `fan_hand` is the hand that holds the player's cards. Dragging the table changes
    /// `table_transform`.
    pub fn update(
        &mut self,
        replica: &mut Replica,
        table_transform: &mut TableTransform,
        input_time: f64,
        hand_states: &[Option<HandState>; 2],
        is_using_panel: [bool; 2],
        fan_hand: Option<usize>,
    ) {
        let dt = self.advance_time(input_time);
        self.effects.clear();
        for (index, gestures) in self.hands.iter_mut().enumerate() {
            // An untracked hand keeps its grab, and its piece stays at its last pose.
            let Some(hand_state) = hand_states[index] else { continue };
            let mut context = HandContext {
                replica,
                effects: &mut self.effects,
                hand_state,
                hand: index as u8,
                table_transform: *table_transform,
                time: self.time,
                is_holding_fan: fan_hand == Some(index),
            };
            gestures.update(&mut context, is_using_panel[index], dt);
        }
        let drag_positions = [0, 1].map(|index| {
            hand_states[index].filter(|_| self.hands[index].is_dragging_table).map(|state| state.stage_pose.position)
        });
        self.table_drag.update(drag_positions, table_transform);
    }

    /// Returns the seconds by which `self.time` advanced.
    fn advance_time(&mut self, input_time: f64) -> f32 {
        if !input_time.is_finite() {
            return 0.0;
        }
        let elapsed = (input_time - self.input_time).clamp(0.0, MAX_TIME_STEP_SECONDS);
        self.input_time = input_time;
        self.time += elapsed;
        elapsed as f32
    }

    /// Resets both hands and returns what they hold to where it was grabbed, as when focus is lost.
    pub fn cancel_grabs(&mut self, replica: &mut Replica) {
        for hand in [0, 1] {
            self.hands[usize::from(hand)] = HandGestures::default();
            if replica.is_holding(hand) {
                send_or_log(replica, Intent::CancelHold { hand });
            }
        }
    }
}
