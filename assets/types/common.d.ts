// What table scripts and mods share. Lengths are in feet and angles in degrees.

type Seat = "red" | "blue" | "green" | "yellow" | "purple" | "orange" | "pink" | "cyan" | "white" | "brown";
type ObjectKind = "card" | "deck" | "die" | "coin" | "token" | "board" | "bag" | "button" | "card-holder" | "custom";
type Metadata = Record<string, any>;

/** What a mod may request. */
type ModAction = "flip" | "rotate" | "lock" | "unlock" | "shuffle" | "draw" | "deal" | "split" | "combine" | "roll";
/** What a table script may request. */
type ObjectAction = ModAction | "tap" | "untap" | "delete";
/** What a table script may observe. */
type ObservedObjectAction =
  | ObjectAction
  | "lift"
  | "press"
  | "flick"
  | "reveal-all"
  | "reveal-team-a"
  | "reveal-team-b"
  | "peek"
  | "search"
  | "search-pull"
  | "search-close";

declare const console: Record<"log" | "info" | "warn" | "error" | "debug", (...parts: unknown[]) => void>;
/** Timers run on table time. */
declare function setTimeout(handler: () => void, milliseconds?: number): number;
declare function setInterval(handler: () => void, milliseconds?: number): number;
declare function clearTimeout(timer: number | undefined): void;
declare function clearInterval(timer: number | undefined): void;
