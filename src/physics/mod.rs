//! Simulates the pieces of a [`Table`], and reports their poses, impacts and sleep back to it.
//!
//! A life-size piece falls a tenth of its height in one tick and may be 0.3 mm thick, which general engines are not
//! tuned for. This one has a substepped solver with soft, speculative contacts (`solver`, `contact_pair`), and keeps
//! three things out of it: level cards are layered (`layers`), a stack of discs is one body (`stacks`), and held
//! pieces move others by position only (`held`). Only awake bodies cost time.
//!
//! The host owns a [`Physics`] and calls [`Physics::step`] once a tick. Units are metres, seconds and radians.

mod body;
mod buckets;
mod collision;
mod contact_pair;
mod dice;
mod disjoint_sets;
mod held;
mod held_support;
mod layers;
mod pair_finder;
mod piece_shapes;
mod placement;
mod pushing;
mod settling;
mod solver;
mod stacks;
mod sync;
mod world;

use crate::table::{Scene, Table};
use body::{Body, Motion};
use held::HeldBodies;
use layers::Layers;
use pair_finder::PairFinder;
use settling::Settling;
use solver::Solver;
use sync::BodySync;
use world::World;

/// The bodies of one table.
pub struct Physics {
    world: World,
    body_sync: BodySync,
    held_bodies: HeldBodies,
    layers: Layers,
    pair_finder: PairFinder,
    solver: Solver,
    settling: Settling,
}

impl Physics {
    /// Creates the bodies of the table of `scene`. Pieces are added by [`Self::sync_bodies`].
    pub fn new(scene: &Scene) -> Self {
        Self {
            world: World::new(scene.surface),
            body_sync: BodySync::default(),
            held_bodies: HeldBodies::default(),
            layers: Layers::default(),
            pair_finder: PairFinder::default(),
            solver: Solver::default(),
            settling: Settling::default(),
        }
    }

    /// Returns true if no body is awake.
    pub fn is_asleep(&self) -> bool {
        self.world.awake_indices.is_empty()
    }

    /// Rebuilds the body of each piece that the rules have added, moved or removed since the last call. A piece that
    /// was placed several times uses the greatest of its `Placement`s. [`Table::last_actor`] is the cause of the motion
    /// that follows.
    pub fn sync_bodies(&mut self, table: &mut Table) {
        self.body_sync.apply_placements(&mut self.world, table, &mut self.held_bodies, &mut self.layers);
    }

    /// Advances the simulation by `dt` seconds and writes the results to `table`.
    pub fn step(&mut self, table: &mut Table, dt: f32) {
        self.sync_bodies(table);
        self.body_sync.resolve_exact_placements(&mut self.world, table);
        if !self.held_bodies.is_empty() {
            self.held_bodies.follow_hands(&mut self.world, table);
        }
        self.world.lower_unsupported_bodies(table);
        if !self.is_asleep() {
            self.advance_bodies(table, dt);
        }
        self.world.tick += 1;
        self.sync_bodies(table);
    }

    fn list_awake_bodies(&self, predicate: impl Fn(&Body) -> bool) -> Vec<usize> {
        self.world.awake_indices.iter().copied().filter(|index| predicate(&self.world.bodies[*index])).collect()
    }

    fn advance_bodies(&mut self, table: &mut Table, dt: f32) {
        let cards = self.list_awake_bodies(|body| body.motion == Motion::Layered);
        self.layers.step(&mut self.world, table, &cards, dt);
        self.world.lower_unsupported_bodies(table);
        let discs = self.list_awake_bodies(|body| body.is_disc);
        self.world.merge_stacks(table, &discs, dt);
        self.pair_finder.find_pairs(&mut self.world, table, &self.held_bodies, dt);
        self.solver.solve(&mut self.world, &mut self.pair_finder.pairs, &self.held_bodies, dt);
        self.pair_finder.retain_touching_pairs(&self.world);
        self.settling.finish_tick(&mut self.world, table, &self.pair_finder, &self.layers, dt);
        self.world.lower_unsupported_bodies(table);
    }
}
