//! The commands, flags and positional arguments of the command line. More may be added.

use crate::support::create_baize_command;

const TABLE_FLAGS: &str = "--variant= --seed=";
const DEVICE_FLAGS: &str = "--xr --desktop --mirror --self-test --quality= --trace=";
const NETWORK_FLAGS: &str = "--headless --console --name= --bind= --relay= --lookup= --relay-only";

fn capture_stdout(arguments: &[&str]) -> String {
    let output = create_baize_command(arguments).output().unwrap();
    assert!(output.status.success(), "{arguments:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// Returns the flags that `help` lists, with `=` after each that takes a value.
fn parse_flags(help: &str) -> Vec<String> {
    let mut flags = Vec::new();
    for line in help.lines().map(str::trim).filter(|line| line.starts_with('-')) {
        let mut words = line.split(' ').skip_while(|word| !word.starts_with("--"));
        if let Some(flag) = words.next() {
            let takes_value = words.next().is_some_and(|word| word.starts_with('<'));
            flags.push(if takes_value { format!("{flag}=") } else { flag.into() });
        }
    }
    flags
}

/// Returns the positional arguments that `help` lists, without the placeholder names, which nobody types.
fn parse_positionals(help: &str) -> Vec<String> {
    let section = help.lines().skip_while(|line| *line != "Arguments:").take_while(|line| *line != "Options:");
    let first_words = section.filter_map(|line| line.split_whitespace().next());
    first_words
        .filter(|word| word.starts_with(['<', '[']) && word.contains(['>', ']']))
        .map(|word| word.replace(|character: char| !"<>[].".contains(character), ""))
        .collect()
}

#[test]
fn commands_keep_their_flags_and_positionals() {
    let commands: [(&[&str], &[&str], &[&str]); 11] = [
        (&[], &["[]"], &[TABLE_FLAGS, DEVICE_FLAGS, "--version"]),
        (&["play"], &["[]"], &[TABLE_FLAGS, DEVICE_FLAGS]),
        (&["host"], &["[]"], &[TABLE_FLAGS, DEVICE_FLAGS, NETWORK_FLAGS, "--fresh"]),
        (&["join"], &["<>..."], &["--seed=", DEVICE_FLAGS, NETWORK_FLAGS]),
        (&["sim"], &["[]"], &[TABLE_FLAGS]),
        (&["screenshot"], &["[]"], &[TABLE_FLAGS, "--out= --quality= --bare --width= --height="]),
        (&["check"], &["<>"], &[]),
        (&["new"], &["<>", "[]..."], &[]),
        (&["add"], &["<>"], &[]),
        (&["list"], &[], &[]),
        (&["doctor"], &[], &[]),
    ];
    for (command, expected_positionals, expected_flags) in commands {
        let help = capture_stdout(&[command, &["--help"]].concat());
        assert_eq!(parse_positionals(&help), expected_positionals, "positional arguments of {command:?}");
        let flags = parse_flags(&help);
        for expected in expected_flags.iter().flat_map(|group| group.split(' ')) {
            assert!(flags.iter().any(|flag| flag == expected), "{command:?} has no {expected} among {flags:?}");
        }
    }
}

#[test]
fn bundled_games_keep_their_names() {
    let list = capture_stdout(&["list"]);
    let names: Vec<_> = list.lines().filter_map(|line| line.split(' ').next()).collect();
    let expected_names = "holdem eights five-dice chess checkers backgammon go dominoes dice-tray sandbox lesson empty";
    for expected in expected_names.split(' ') {
        assert!(names.contains(&expected), "{expected} is not among {names:?}");
    }
}
