//! The simulation thread's top level. It alternates between [`HostLoop`], which runs this device's own game, alone or
//! with guests, and `guest_loop`, which relays another host's game. Each returns the [`LoopTransition`] to make next.

use super::game_loader::create_seed;
use super::guest_loop::run_guest_loop;
use super::host_loop::HostLoop;
use super::messages::{BackendCommand, PackCommand};
use super::simulation_context::{LoopTransition, SimulationContext};
use crate::storage::Save;
use crate::table::RandomSeed;

/// Runs the game in `save` until [`BackendCommand::Stop`] or a panic. `initial_command` is handled before the first
/// tick. Returns whether the storage worker has been sent the game's last state.
pub(crate) fn run_simulation(
    mut context: SimulationContext,
    save: Save,
    seed: RandomSeed,
    is_resumed: bool,
    initial_command: Option<BackendCommand>,
) -> bool {
    context.send_pack_command(PackCommand::WatchPack(save.clone().into()));
    let mut host_loop = HostLoop::new(save, seed, context.loads_assets());
    host_loop.is_resumed = is_resumed;
    let workers = context.workers.clone();
    workers.catch_panic("simulation", || run_loops(&mut context, &mut host_loop, initial_command)).is_some()
        || workers.catch_panic("simulation", || host_loop.autosave(&context, true)).is_some()
}

fn run_loops(context: &mut SimulationContext, host_loop: &mut HostLoop, initial_command: Option<BackendCommand>) {
    let mut transition = initial_command
        .and_then(|command| host_loop.handle_command(context, command))
        .unwrap_or(LoopTransition::RunHost);
    loop {
        transition = match transition {
            LoopTransition::RunHost => host_loop.run(context),
            LoopTransition::RunGuest { invite, is_migrating } => {
                let next = run_guest_loop(context, invite, is_migrating);
                if matches!(next, LoopTransition::RunHost) {
                    host_loop.resume_local_game(context);
                }
                next
            }
            LoopTransition::TakeOverHost(save) => {
                context.send_pack_command(PackCommand::WatchPack(save.clone()));
                let seed = create_seed(None).expect("the system's generator worked when the endpoint was opened");
                *host_loop = HostLoop::new(*save, seed, context.loads_assets());
                host_loop.has_moves = true;
                host_loop.start_hosting(context);
                LoopTransition::RunHost
            }
            LoopTransition::Stop => return,
        }
    }
}
