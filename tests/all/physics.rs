//! Physics at life size.

mod cards;
mod colliders;
mod dice;
mod hands;
mod heaps;
mod inspection;
mod stacks;
mod throws;
