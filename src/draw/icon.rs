//! The [`Icon`] set. Each icon is an SVG path in a 24 by 24 box, which `Glyph::build_outline` strokes.

macro_rules! icons {
    ($($name:ident $path:literal)*) => {
        /// A monochrome icon for buttons and labels.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Icon { $($name),* }

        impl Icon {
            pub const ALL: &[Self] = &[$(Self::$name),*];

            pub(super) fn svg_path(self) -> &'static str {
                match self { $(Self::$name => $path),* }
            }
        }
    };
}

icons! {
    Lift "M12 16V4M7 9l5-5l5 5M5 21h14"
    Flip "M4 13h16v8H4zM5 9c2-7 11-7 14 0M19.5 4.5V9.2H15"
    Rotate "M19 9A7.6 7.6 0 1 0 19.4 14M19.8 3.8V9.2H14.5"
    Lock "M5 11h14v10H5zM8 11V7a4 4 0 0 1 8 0v4M12 15v2"
    Unlock "M5 11h14v10H5zM8 11V7a4 4 0 0 1 7.7-1.5M12 15v2"
    Tap "M4 12h16v9H4zM7 8q1-5 9-3M14 2l3 3.3l-3.5 2.7"
    Untap "M4 5h9v16H4zM21 15q1-7-4-8M19 4l-2.5 3l2.5 3"
    Shuffle "M3 7h3c6 0 5 10 11 10h4M3 17h3c6 0 5-10 11-10h4M18 4l3 3l-3 3M18 14l3 3l-3 3"
    Draw "M4 21h16M4 17h16M12 13V3M8 7l4-4l4 4"
    Deal "M9 12h6v9H9zM12 8V3M6 11L3 6M18 11l3-5"
    Split "M3 16h8M3 20h8M13 5h8M13 9h8M8 11l1-1M15 14l1-1"
    Combine "M4 21h16M4 17h16M12 3v10M8 9l4 4l4-4"
    Die "M7 4h10q3 0 3 3v10q0 3-3 3H7q-3 0-3-3V7q0-3 3-3zM8.3 8.5h.5M11.8 12h.5M15.3 15.5h.5"
    Press "M4 21h16M7 21v-4h10v4M12 3v9M9 9l3 3l3-3"
    Eye "M2 12q10-13 20 0q-10 13-20 0zM12 10a2 2 0 1 0 .01 0"
    Hidden "M2 12q10-13 20 0q-10 13-20 0zM4 21L20 3"
    Team "M9 4a3.2 3.2 0 1 0 .01 0M3 20q0-6 6-6t6 6M16 5q4 3 0 6M18 14q3 1 3 6"
    Search "M10 4a6 6 0 1 0 .01 0M15 15l6 6"
    Inspect "M3 9V3h6M15 3h6v6M21 15v6h-6M9 21H3v-6M12 9v6M9 12h6"
    Delete "M4 7h16M9 7V4h6v3M6 7l1 14h10l1-14M10 11v6M14 11v6"
    Close "M6 6l12 12M18 6L6 18"
    Check "M4 13l5 5L20 6"
    Plus "M12 5v14M5 12h14"
    Minus "M5 12h14"
    Left "M15 5l-7 7l7 7"
    Right "M9 5l7 7l-7 7"
    Sort "M4 6h16M4 12h11M4 18h6"
    Fan "M9 5h7v13H9zM6 7L2.5 8.5L7 19M19 7l3 1.5L18 19"
    TakeCards "M4 20h16M5 16h14M7 9h10M7 5h10"
    Sweep "M3 20h18M4 12h15M15 8l4 4l-4 4"
    Undo "M8 4L3 9l5 5M3 9h11a5.5 5.5 0 0 1 0 11H9"
    Redo "M16 4l5 5l-5 5M21 9H10a5.5 5.5 0 0 0 0 11h5"
    Seat "M7 3v18M7 14h11v7M7 8h2"
    Turn "M6 3h12M6 21h12M7 3c0 9 10 9 10 18M17 3c0 9-10 9-10 18"
    Log "M5 3h14v18H5zM9 8h6M9 12h6M9 16h3"
    Save "M4 15v5h16v-5M12 3v12M8 11l4 4l4-4"
    Load "M3 6h6l2 3h10v11H3z"
    Settings "M3 7h18M3 17h18M9 4v6M16 14v6"
    Screen "M3 20V9l5-3h8l5 3v11M8 6v12h8V6"
    Piece "M12 3a3.2 3.2 0 1 0 .01 0M10 10q0 6-4 11h12q-4-5-4-11"
    Chip "M12 3a9 9 0 1 0 .01 0M12 8a4 4 0 1 0 .01 0"
    Card "M6 3h12v18H6zM12 8.5l2.5 3.5l-2.5 3.5l-2.5-3.5z"
    Bag "M9 8L7 3h10l-2 5c8 6 7 13-3 13S1 14 9 8zM9 8h6"
    Board "M3 3h18v18H3zM12 3v18M3 12h18"
    Menu "M4 6h16M4 12h16M4 18h16"
    More "M4.5 12h1M11.5 12h1M18.5 12h1"
    Host "M4 18L3 7l5.5 4L12 4l3.5 7L21 7l-1 11zM5 21h14"
    Exit "M13 21H4V3h9M10 12h11M17.5 8.5L21 12l-3.5 3.5"
    Person "M12 3a4 4 0 1 0 .01 0M4.5 21q0-7 7.5-7t7.5 7"
    Chat "M4 4h16v12h-9l-4.5 4.5V16H4z"
    Microphone "M9 6a3 3 0 0 1 6 0v5a3 3 0 0 1-6 0zM5.5 11a6.5 6.5 0 0 0 13 0M12 17.5V21"
    Muted "M9 6a3 3 0 0 1 6 0v5a3 3 0 0 1-6 0zM5.5 11a6.5 6.5 0 0 0 13 0M12 17.5V21M3 3l18 18"
    Speaking "M3 9h4l5-4v14l-5-4H3zM15.5 9q2 3 0 6M18.5 6q4.5 6 0 12"
    Ping "M12 22C1 10 6 3 12 3s11 7 0 19zM12 8a2 2 0 1 0 .01 0"
    Warning "M12 3l10 18H2zM12 10v4M12 17.5v.2"
    Play "M7 4l13 8L7 20z"
    Stop "M6 6h12v12H6z"
    Edit "M4 20l1-5L16 4l4 4L9 19zM14 6l4 4"
    Games "M4 4h6v6H4zM14 4h6v6h-6zM4 14h6v6H4zM14 14h6v6h-6z"
    Recenter "M12 6a6 6 0 1 0 .01 0M12 2v5M12 17v5M2 12h5M17 12h5"
    Skip "M5 5l10 7L5 19zM19 5v14"
    Robot "M5 8h14v12H5zM12 8V4M9 13h.2M14.8 13h.2M9.5 16.5h5M2 12v4M22 12v4"
    Trophy "M7 3h10v6a5 5 0 0 1-10 0zM7 5H3q0 6 4.5 6M17 5h4q0 6-4.5 6M12 14v6M8 21h8"
    Flag "M5 22V3M5 4h14l-3 4.5l3 4.5H5"
    Bolt "M14 2L5 14h6l-1 8l9-12h-6z"
    Star "M12 3l2.8 6.2l6.7.7l-5 4.5l1.4 6.6L12 17.6L6.1 21l1.4-6.6l-5-4.5l6.7-.7z"
    Heart "M12 20.5C-3 10 6-1 12 7c6-8 15 3 0 13.5z"
    Shield "M12 3l8 3q0 12-8 15.5Q4 18 4 6z"
    Swords "M4 4l16 16M20 4L4 20M14 19l5-5M10 19l-5-5"
    Rocket "M12 2q6 5 3.5 15h-7Q6 7 12 2zM8 13l-3.5 6l4-2M16 13l3.5 6l-4-2M12 20v2M12 9v.2"
    Hand "M8 14V5M12 11V3M16 11V4.5M20 8v7q0 7-7 7q-5 0-9-9q2-1 4 2"
    Gavel "M13 3l7 7l-3.5 3.5l-7-7zM13 10L4 19M13 21h8"
    Circle "M12 4a8 8 0 1 0 .01 0"
    Diamond "M12 3l8 9l-8 9l-8-9z"
    Triangle "M12 4l9 16H3z"
    Info "M12 3a9 9 0 1 0 .01 0M12 11v6M12 7.5v.2"
}
