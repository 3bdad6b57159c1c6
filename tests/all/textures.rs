//! Texture compression, the disk cache, the memory budget and close-ups.

use crate::support::files::create_png;
use baize::pack::{Assets, Image};
use baize::storage::DiskCache;
use baize::table::{AssetId, Sprite};
use baize::texture::streamer::{CLOSE_UP_BUDGET_BYTES, TEXTURE_BUDGET_BYTES, TextureStreamer};
use baize::texture::{ImageLocation, ImageSource, TextureEncoding, TextureRole};
use std::collections::BTreeMap;

/// Returns the assets of a new game, with one sprite sheet per file. Their ids count from zero.
fn create_assets(files: impl IntoIterator<Item = Vec<u8>>) -> Assets {
    let create_source = |bytes: Vec<u8>| ImageSource {
        name: "picture".into(),
        location: ImageLocation::Bytes(bytes.into()),
        role: TextureRole::SpriteSheet,
    };
    Assets {
        image_sources: (0..).map(AssetId).zip(files.into_iter().map(create_source)).collect(),
        is_new_game: true,
        ..Assets::default()
    }
}

fn process_all_batches(streamer: &mut TextureStreamer) -> Vec<Assets> {
    std::iter::from_fn(|| streamer.process_batch()).collect()
}

#[test]
fn independent_decoder_reads_bc7_and_astc() {
    let cards = baize::procedural::generate_builtin_assets().images.remove(&Sprite::STANDARD_SHEET).unwrap();
    let face_card = (0..448 * 320)
        .flat_map(|index| &cards.pixels[((448 + index / 320) * cards.width as usize + 640 + index % 320) * 4..][..4]);
    let alpha_pattern = (0..448 * 320).flat_map(|index: u32| {
        [(index % 320 / 2) as u8, 140, (index / 640) as u8, if index % 37 < 20 { 255 } else { 0 }]
    });
    for (pixels, min_psnr_db) in [(face_card.copied().collect::<Vec<u8>>(), 30.0), (alpha_pattern.collect(), 38.0)] {
        for encoding in [TextureEncoding::Bc7, TextureEncoding::Astc] {
            let image = Image::new(320, 448, pixels.clone(), true).into_encoded(encoding);
            let mut decoded = vec![0; 320 * 448];
            assert_eq!(image.pixels.len() as u64, encoding.compute_byte_size([320, 448]));
            match encoding {
                TextureEncoding::Bc7 => texture2ddecoder::decode_bc7(&image.pixels, 320, 448, &mut decoded).unwrap(),
                _ => texture2ddecoder::decode_astc(&image.pixels, 320, 448, 4, 4, &mut decoded).unwrap(),
            }
            let decoded = decoded.iter().map(|pixel| pixel.to_le_bytes()).flat_map(|[b, g, r, a]| [r, g, b, a]);
            let squared_error: f64 = decoded.zip(&pixels).map(|(a, b)| f64::from(a.abs_diff(*b)).powi(2)).sum();
            let psnr_db = 10.0 * (255.0 * 255.0 * pixels.len() as f64 / squared_error).log10();
            assert!(psnr_db > min_psnr_db, "{encoding:?}: {psnr_db:.1} dB");
        }
    }
}

#[test]
fn identical_images_are_built_once_and_cached_within_the_limit() {
    let directory = tempfile::tempdir().unwrap();
    let files = || [0, 0, 9].map(|shade| create_png(250, 350, |x, y| [x as u8, y as u8, shade, 255]));
    let build_textures = |max_bytes: u64| {
        let mut streamer = TextureStreamer::new(
            TextureEncoding::Bc7,
            Some(DiskCache { directory: directory.path().into(), max_bytes }),
        );
        streamer.add_assets(create_assets(files().into_iter().chain([b"no image".into()])));
        let batches = process_all_batches(&mut streamer);
        assert_eq!(
            (batches.iter().map(|batch| batch.image_aliases.len()).sum::<usize>(), streamer.errors.len()),
            (3, 1)
        );
        assert_eq!(streamer.add_assets(create_assets([])).evicted_ids.len(), 2);
        batches
            .into_iter()
            .flat_map(|batch| batch.images)
            .map(|(id, image)| (id, image.pixels))
            .collect::<BTreeMap<_, _>>()
    };
    let list_cache_files =
        || directory.path().read_dir().unwrap().map(|entry| entry.unwrap().path()).collect::<Vec<_>>();
    let first_run = build_textures(1 << 20);
    assert_eq!((first_run.len(), list_cache_files().len()), (2, 2));
    std::fs::write(&list_cache_files()[0], vec![7; std::fs::read(&list_cache_files()[0]).unwrap().len()]).unwrap();
    assert!(build_textures(200_000) == first_run, "a corrupt cache entry is rebuilt");
    assert_eq!(list_cache_files().len(), 1);
}

#[test]
fn five_thousand_faces_fit_the_budget_and_close_ups_have_full_resolution() {
    // 50 sheets of 100 faces. They differ in a byte past the end of the image, and their stripes are one pixel wide.
    let sheet_png = create_png(2560, 3600, |x, _| [(x % 2 * 255) as u8, 0, 0, 255]);
    let mut streamer = TextureStreamer::new(TextureEncoding::Astc, None);
    streamer.add_assets(create_assets((0..50).map(|index| [&sheet_png[..], &[index]].concat())));
    let create_sprite = |sheet, cell_index| Sprite { sheet: AssetId(sheet), columns: 10, rows: 10, cell_index };
    streamer.request_close_ups(vec![create_sprite(31, 57)]);
    let first_batch = streamer.process_batch().unwrap();
    let sheet = first_batch
        .image_aliases
        .iter()
        .find(|(alias, _)| *alias == AssetId(31))
        .expect("the requested sheet is built first")
        .1;
    assert!(first_batch.images[&sheet].is_downscaled);
    let close_up = streamer
        .process_batch()
        .unwrap()
        .images
        .remove(&Sprite { sheet, ..create_sprite(31, 57) }.cell_asset_id())
        .unwrap();
    let mut pixels = vec![0; 256 * 360];
    texture2ddecoder::decode_astc(&close_up.pixels, 256, 360, 4, 4, &mut pixels).unwrap();
    assert!(pixels.iter().enumerate().all(|(index, pixel)| pixel >> 16 & 255 == index as u32 % 2 * 255));
    assert!(first_batch.images[&sheet].pixels.len() as u64 * 50 <= TEXTURE_BUDGET_BYTES);
    for iteration in 0..10 {
        streamer.request_close_ups(
            (0..48).map(|index| Sprite { columns: 5, rows: 5 + iteration, ..create_sprite(31, index) }).collect(),
        );
        for _ in 0..48 {
            streamer.process_batch();
        }
        assert!(streamer.resident_bytes() <= TEXTURE_BUDGET_BYTES + CLOSE_UP_BUDGET_BYTES);
    }
}
