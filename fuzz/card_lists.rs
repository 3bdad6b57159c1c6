//! Opens a pack whose one deck is an arbitrary CSV file.
#![no_main]

use baize::app::LoadedGame;

libfuzzer_sys::fuzz_target!(|card_list: &[u8]| {
    let directory = tempfile::tempdir().unwrap();
    std::fs::write(directory.path().join("diceytable.mod.json"), r#"{"name":"Fuzz","autoPlace":true}"#).unwrap();
    std::fs::create_dir(directory.path().join("decks")).unwrap();
    std::fs::write(directory.path().join("decks/cards.csv"), card_list).unwrap();
    if let Ok(game) = LoadedGame::open(directory.path().to_str().unwrap()) {
        assert!(game.save.game.entities().count() <= 1);
    }
});
