//! Sound events, clip selection and spatial mixing.

use crate::support::host_harness::{HostExt, HostHarness};
use crate::support::{write_pack, xyz};
use baize::audio::{Mixer, MixerCommand, SoundCatalog};
use baize::pack::{AudioClip, Pack};
use baize::protocol::Intent;
use baize::table::{Action, DropMode, Journal, PhysicalMaterial, PlaybackMode, Pose, ReleaseParameters, SoundAction};
use glam::{Quat, Vec2, Vec3, vec3};
use serde_json::json;
use std::f32::consts::TAU;

const SAMPLE_RATE: f32 = 48_000.0;

fn render_samples(mixer: &mut Mixer, sample_count: usize) -> [Vec<f32>; 2] {
    let (left, right) = (0..sample_count).map(|_| mixer.next_stereo_sample().into()).unzip::<f32, f32, _, _>();
    [left, right]
}

fn create_playing_mixer(samples: Vec<f32>, position: Vec3) -> Mixer {
    let mut mixer = Mixer::new(SAMPLE_RATE as u32);
    let clip = AudioClip { samples: samples.into(), sample_rate: SAMPLE_RATE as u32 };
    mixer.apply_command(MixerCommand::Play { clip, position, gain: 0.3, pitch: 1.0, loop_id: None });
    mixer
}

/// Returns the first 256 samples of each channel's impulse response, which precede the reverb.
fn render_impulse(position: Vec3) -> [Vec<f32>; 2] {
    render_samples(&mut create_playing_mixer(vec![1.0], position), 256)
}

fn compute_energy(wave: &[f32]) -> f32 {
    wave.iter().map(|sample| sample * sample).sum()
}

fn compute_magnitude(wave: &[f32], hertz: f32) -> f32 {
    wave.iter()
        .enumerate()
        .map(|(index, sample)| Vec2::from_angle(TAU * hertz * index as f32 / SAMPLE_RATE) * *sample)
        .sum::<Vec2>()
        .length()
}

#[test]
fn a_sound_on_the_left_is_louder_and_earlier_in_the_left_channel() {
    let [left, right] = render_impulse(vec3(-0.5, 0.0, -0.1));
    let onset = |wave: &[f32]| wave.iter().position(|sample| sample.abs() > 1e-3).unwrap();
    assert!(compute_energy(&left) > 4.0 * compute_energy(&right));
    assert!((20..36).contains(&(onset(&right) - onset(&left))), "a head is about 0.6 ms wide");
    assert!(onset(&left) < 3, "it starts in the buffer that it was asked for in");
}

#[test]
fn front_back_height_and_distance_differ() {
    let spectrum = |position| {
        (4..24)
            .map(|band| 20.0 * compute_magnitude(&render_impulse(position)[0], band as f32 * 500.0).log10())
            .collect::<Vec<_>>()
    };
    let front = spectrum(Vec3::NEG_Z);
    for other in [Vec3::Z, vec3(0.0, 0.8, -0.6), vec3(0.0, -0.8, -0.6), Vec3::NEG_Z * 2.0] {
        let max_difference = front.iter().zip(spectrum(other)).map(|(a, b)| (a - b).abs()).fold(0.0, f32::max);
        assert!(max_difference > 3.0, "{other} differs by {max_difference} dB");
    }
}

#[test]
fn head_rotation_causes_no_discontinuities() {
    let mut mixer = create_playing_mixer(
        (0..48_000).map(|index| (TAU * 300.0 * index as f32 / SAMPLE_RATE).sin()).collect(),
        Vec3::NEG_Z * 0.3,
    );
    render_samples(&mut mixer, 4800);
    let turning = (0..60).flat_map(|frame| {
        mixer.apply_command(MixerCommand::SetListener {
            head: Pose::new(Vec3::ZERO, Quat::from_rotation_y(frame as f32 * 0.4)),
            volume: 1.0,
        });
        let [left, _] = render_samples(&mut mixer, 533);
        left
    });
    let wave: Vec<f32> = turning.collect();
    let max_second_difference =
        wave.windows(3).map(|window| (window[0] - 2.0 * window[1] + window[2]).abs()).fold(0.0, f32::max);
    assert!(max_second_difference < 0.002, "{max_second_difference}");
}

#[test]
fn two_hundred_dice_landing_at_once_neither_clip_nor_drop_out() {
    let mut harness = HostHarness::from_bundled_game("empty");
    let mut catalog = SoundCatalog::with_builtin_sounds();
    let mut mixer = Mixer::new(SAMPLE_RATE as u32);
    for index in 0..200 {
        harness.spawn_preset(
            "die-d6",
            Pose::from_position(vec3((index % 20) as f32 * 0.02 - 0.2, 0.2, (index / 20) as f32 * 0.02)),
        );
    }
    let ticks = (0..45).map(|_| {
        harness.host.tick();
        let sounds = harness.flush().sounds;
        for (sound, _) in &sounds {
            mixer.apply_command(catalog.create_command(sound, sound.position).unwrap());
        }
        (sounds.len(), render_samples(&mut mixer, 533).concat())
    });
    let ticks: Vec<_> = ticks.skip_while(|(sounds, _)| *sounds == 0).collect();
    assert_eq!(ticks[0].0, 200);
    assert!(ticks.iter().flat_map(|(_, wave)| wave).all(|sample| sample.abs() < 1.0));
    assert!(ticks[..6].iter().all(|(_, wave)| compute_energy(wave) > 0.5));
}

#[test]
fn every_material_and_action_has_four_variants_without_consecutive_repeats() {
    let mut catalog = SoundCatalog::with_builtin_sounds();
    for (material, action) in PhysicalMaterial::ALL
        .iter()
        .flat_map(|material| SoundAction::ALL.iter().map(move |action| (*material, *action)))
    {
        let variants: Vec<AudioClip> = (0..40).map(|_| catalog.select_clip(None, material, action).unwrap()).collect();
        let mut addresses: Vec<_> = variants.iter().map(|variant| variant.samples.as_ptr()).collect();
        assert!(
            addresses.windows(2).all(|pair| pair[0] != pair[1])
                && variants.iter().all(|variant| compute_energy(&variant.samples) > 0.1)
        );
        addresses.sort();
        addresses.dedup();
        assert_eq!(addresses.len(), 4, "{material} {action}");
    }
}

/// Rayleigh damping from table 4 of Wang and James, "KleinPAT" (2019). Tile is its ceramic, lying on felt.
#[test]
fn the_lowest_mode_of_each_hard_material_decays_at_the_published_rate() {
    let published = [
        (PhysicalMaterial::Wood, 820.0, 60.0, 2e-6),
        (PhysicalMaterial::Plastic, 1650.0, 30.0, 1e-6),
        (PhysicalMaterial::Metal, 3150.0, 5.0, 3e-8),
        (PhysicalMaterial::Tile, 2350.0, 86.0, 1e-7),
    ];
    for (material, hertz, alpha, beta) in published {
        let mut catalog = SoundCatalog::with_builtin_sounds();
        let expected_decay: f32 = (alpha + beta * (TAU * hertz).powi(2)) / 2.0;
        // Each variant is two impacts whose modes beat, so the power is summed over variants.
        let variants: Vec<AudioClip> =
            (0..24).map(|_| catalog.select_clip(None, material, SoundAction::Place).unwrap()).collect();
        let band = |start: f32| {
            let power = |variant: &AudioClip| {
                let hann = |(index, sample): (usize, &f32)| sample * (1.0 - (TAU * index as f32 / 1440.0).cos());
                let window: Vec<f32> =
                    variant.samples[(start * SAMPLE_RATE) as usize..][..1440].iter().enumerate().map(hann).collect();
                (-8..=8).map(|step| compute_magnitude(&window, hertz * (1.0 + step as f32 * 0.01)).powi(2)).sum::<f32>()
            };
            variants.iter().map(power).sum::<f32>().sqrt()
        };
        let measured = (band(0.02) / band(0.02 + 2.5 / expected_decay)).ln() * expected_decay / 2.5;
        println!("{material}: {measured:.0} a second, published {expected_decay:.0}");
        assert!((measured / expected_decay - 1.0).abs() < 0.25);
    }
}

fn collect_sounds(journal: Journal) -> Vec<(SoundAction, PhysicalMaterial)> {
    journal.sounds.iter().map(|(sound, _)| (sound.action, sound.material)).collect()
}

#[test]
fn each_interaction_emits_the_sound_of_its_piece_kind() {
    use SoundAction::{
        BoardClear, BoxPickup, BoxPlace, Collect, Drop, Fall, Pickup, Place, ReturnToBox, Roll, Shuffle, Topple,
        Withdraw,
    };
    let drop_piece = |preset, height: f32, spin: f32| {
        let mut harness = HostHarness::from_bundled_game("empty");
        let id = harness.spawn_preset(preset, Pose::from_position(Vec3::Y * 0.1));
        harness.run_until_asleep();
        let pose = Pose::from_position(harness.piece(id).pose.position + Vec3::Y * height);
        let release = ReleaseParameters {
            velocity: Vec3::X * spin * 0.03,
            angular_velocity: Vec3::Z * -spin,
            drop_mode: DropMode::Table,
        };
        let intents = [
            Intent::Grab { hand: 0, ids: [id].into() },
            Intent::MoveHand { hand: 0, pose },
            Intent::Release { hand: 0, parameters: release },
        ];
        let mut sounds: Vec<_> =
            intents.into_iter().flat_map(|intent| collect_sounds(harness.send_intent(0, intent).unwrap())).collect();
        sounds.extend(collect_sounds(harness.run_until_asleep().1));
        sounds.into_iter().map(|(action, _)| action).collect::<Vec<_>>()
    };
    assert_eq!(drop_piece("cube", 0.012, 0.0)[..2], [Pickup, Place]);
    assert_eq!(drop_piece("cube", 0.2, 0.0)[..3], [Pickup, Drop, Fall]);
    assert!(drop_piece("chess-king", 0.004, 12.0).contains(&Topple));
    assert_eq!(drop_piece("card-standard", 0.3, 0.0), [Pickup, Place]);
    assert_eq!(drop_piece("bag", 0.012, 0.0), [BoxPickup, BoxPlace]);

    let mut harness = HostHarness::from_bundled_game("sandbox");
    let [deck, die, other, button, tray] = ["deck", "d6", "d8", "button", "tray"].map(|name| harness.find_piece(name));
    harness.run_until_asleep();
    let cases = [
        (Intent::from_action(deck, Action::Shuffle), Shuffle, PhysicalMaterial::Card),
        (Intent::from_action(deck, Action::Draw), Withdraw, PhysicalMaterial::Card),
        (Intent::from_action(deck, Action::Combine), ReturnToBox, PhysicalMaterial::Card),
        (Intent::from_action(button, Action::Press), Place, PhysicalMaterial::Plastic),
        (Intent::from_action(die, Action::Roll), Roll, PhysicalMaterial::Plastic),
        (Intent::Grab { hand: 0, ids: [die].into() }, Pickup, PhysicalMaterial::Plastic),
        (Intent::AddToHold { hand: 0, id: other }, Collect, PhysicalMaterial::Plastic),
        (Intent::ClearBoard { board: tray }, BoardClear, PhysicalMaterial::Wood),
    ];
    for (intent, action, material) in cases {
        assert_eq!(collect_sounds(harness.send_intent(0, intent).unwrap()), [(action, material)]);
    }
}

#[test]
fn a_slide_loops_until_its_player_leaves() {
    let mut harness = HostHarness::from_bundled_game("sandbox");
    harness.send_intent(0, Intent::Grab { hand: 0, ids: [harness.find_piece("pawn")].into() }).unwrap();
    for step in 0..9 {
        let pose = Pose::from_position(Vec3::X * 0.01 * step as f32);
        // Only the sounds are under test, so a rejected move is not a failure.
        harness.send_intent(0, Intent::MoveHand { hand: 0, pose }).ok();
    }
    harness.host.leave(harness.viewers[0].actor).unwrap();
    harness.flush();
    let slides = harness.viewers[1].frame_events.sounds.iter().filter(|sound| sound.action == SoundAction::Slide);
    assert_eq!(
        slides.map(|sound| sound.playback).collect::<Vec<_>>(),
        [PlaybackMode::StartLoop, PlaybackMode::StopLoop]
    );
}

#[test]
fn a_pack_overrides_a_piece_with_a_material_or_a_set_of_its_own() {
    let directory = tempfile::tempdir().unwrap();
    let overrides =
        json!({ "pickup": { "kind": "builtin", "material": "metal" }, "place": { "kind": "mod", "name": "beep" } });
    write_pack(
        directory.path(),
        &json!({ "objects": [{ "id": "it", "kind": "token", "position": xyz(0.0, 0.1, 0.0), "soundSetOverrides": overrides }] }),
    );
    let files = ["wav", "ogg", "flac", "mp3"].map(|format| format!("beep.{format}"));
    for file in &files {
        std::fs::copy(format!("{}/tests/fixtures/{file}", env!("CARGO_MANIFEST_DIR")), directory.path().join(file))
            .unwrap();
    }
    let sets = json!([{ "name": "beep", "material": "tile", "action": "fall", "variants": files }, { "name": "bad", "variants": ["setup.json"] }]);
    std::fs::write(directory.path().join("diceytable.mod.json"), json!({ "soundSets": sets }).to_string()).unwrap();
    let pack = Pack::open(directory.path()).unwrap();
    let mut harness = HostHarness::new(pack.game.clone(), 1);
    let (assets, errors) = pack.into_assets();
    let mut catalog = SoundCatalog::with_builtin_sounds();
    assert!(errors.len() == 1 && errors[0].starts_with("setup.json"), "{errors:?}");
    let is_beep = |clip: &AudioClip| {
        clip.sample_rate == 16_000
            && compute_magnitude(&clip.samples, 3000.0) > 10.0 * compute_magnitude(&clip.samples, 2000.0)
    };
    assert_eq!(assets.sound_sets[0].clips.iter().filter(|clip| is_beep(clip)).count(), 4);

    catalog.set_pack_sounds(&assets.sound_sets);
    harness.run_until_asleep();
    harness.viewers[1].frame_events.sounds.clear();
    harness.throw_pieces(0, &[harness.find_piece("it")], Pose::from_position(Vec3::ZERO), Vec3::ZERO);
    let sounds = &harness.viewers[1].frame_events.sounds;
    let placed = sounds.last().unwrap();
    assert_eq!((sounds[0].material, placed.action), (PhysicalMaterial::Metal, SoundAction::Place));
    assert!(is_beep(&catalog.select_clip(placed.sound_set, placed.material, placed.action).unwrap()));
    assert!(is_beep(&catalog.select_clip(None, PhysicalMaterial::Tile, SoundAction::Fall).unwrap()));
}
