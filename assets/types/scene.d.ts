// The globals of a scene script. docs/scripting.md is the manual.
/// <reference path="ai.d.ts" />
/// <reference path="common.d.ts" />

type Vector = [x: number, y: number, z: number];

interface Delegate<Arguments extends unknown[]> {
  add(handler: (...args: Arguments) => unknown): void;
  remove(handler: (...args: Arguments) => unknown): void;
}

interface EventContext {
  /** A peer id, or `Host` or `Script`. */
  actor: string;
  seat: Seat | null;
}

interface DestroyedContext extends EventContext {
  reason: "deleted" | "depleted" | "converted" | "absorbed";
  containerId?: string;
}

interface DrawnContext extends EventContext {
  containerId: string;
}

interface RollResult {
  /** Such as `2d6+1d20`. */
  notation: string;
  faces: (number | null)[];
  total: number;
}

interface PlayerEvent {
  peerId: string | null;
  seat: Seat | null;
  team: "a" | "b" | null;
}

interface DropPlace {
  /** The pile, bag or holder that would take it. */
  target: ObjectHandle | null;
  zone: Zone | null;
}

/** Fields are snapshots, which queries, events and `refresh` renew. Commands apply in order. */
interface ObjectHandle {
  readonly id: string;
  readonly kind: ObjectKind;
  readonly name: string | null;
  readonly position: Vector;
  readonly rotation: Vector;
  readonly tags: string[];
  readonly metadata: Metadata;
  readonly stackCount: number;
  /** Null unless it is a card or a deck. */
  readonly faceUp: boolean | null;
  readonly locked: boolean;
  readonly tapped: boolean;
  readonly ownerSeat: Seat | null;
  /** It is in someone's fingers. */
  readonly held: boolean;
  /** A card's. */
  readonly cardId?: string;
  /** A pile's, from the top. */
  readonly cards?: { cardId: string; faceDown: boolean }[];
  /** A bag's. */
  readonly infinite?: boolean;
  /** A die's while it lies still, or a counter's. */
  readonly value?: number | null;

  flip(): void;
  rotate(): void;
  lock(): void;
  unlock(): void;
  tap(): void;
  untap(): void;
  shuffle(): void;
  draw(): void;
  /** A card to each occupied seat. */
  deal(): void;
  split(): void;
  /** With `target`, else with the nearest cards. */
  combine(target?: ObjectHandle): void;
  roll(): void;
  destroy(): void;
  setPosition(position: Vector): void;
  setRotation(rotation: Vector): void;

  /** Null if it is gone. */
  refresh(): Promise<ObjectHandle | null>;
  drawCard(): Promise<ObjectHandle | null>;
  /** Into the seat's hand, or the zone of that name. `stack` lays it on top of what is there. */
  dealTo(options: { seat: Seat | null; zoneName?: string; faceDown?: boolean; stack?: boolean }): Promise<ObjectHandle | null>;
  takeObject(options?: { position?: Vector }): Promise<ObjectHandle | null>;

  readonly onCreated: Delegate<[ObjectHandle, EventContext]>;
  readonly onDestroyed: Delegate<[DestroyedContext]>;
  readonly onPickedUp: Delegate<[ObjectHandle, EventContext]>;
  readonly onDropped: Delegate<[ObjectHandle, EventContext]>;
  readonly onAction: Delegate<[ObjectHandle, ObservedObjectAction, EventContext]>;
  readonly onRolled: Delegate<[ObjectHandle, number | null, EventContext]>;
  /** On the container. Its argument is the card. */
  readonly onCardDrawn: Delegate<[ObjectHandle, DrawnContext]>;
  readonly onShuffled: Delegate<[ObjectHandle, EventContext]>;
  readonly onPressed: Delegate<[ObjectHandle, EventContext]>;
}

interface GlobalEvents {
  readonly onObjectCreated: Delegate<[ObjectHandle, EventContext]>;
  readonly onObjectDestroyed: Delegate<[id: string, DestroyedContext]>;
  readonly onObjectPickedUp: Delegate<[ObjectHandle, EventContext]>;
  readonly onObjectDropped: Delegate<[ObjectHandle, EventContext]>;
  readonly onObjectAction: Delegate<[ObjectHandle, ObservedObjectAction, EventContext]>;
  readonly onDiceRolled: Delegate<[ObjectHandle, number | null, EventContext]>;
  readonly onDiceRollResult: Delegate<[RollResult, EventContext]>;
  readonly onCardDrawn: Delegate<[ObjectHandle, DrawnContext]>;
  readonly onContainerShuffled: Delegate<[ObjectHandle, EventContext]>;
  readonly onPressed: Delegate<[ObjectHandle, EventContext]>;
  readonly onObjectClicked: Delegate<[ObjectHandle, EventContext]>;
  readonly onObjectMenuItem: Delegate<[ObjectHandle, itemId: string, EventContext]>;
  readonly onZoneEnter: Delegate<[ObjectHandle, zoneName: string, EventContext]>;
  readonly onZoneLeave: Delegate<[ObjectHandle, zoneName: string, EventContext]>;
  readonly onTriggerEnter: Delegate<[ObjectHandle, triggerName: string, EventContext]>;
  readonly onTriggerLeave: Delegate<[ObjectHandle, triggerName: string, EventContext]>;
  readonly onTurnStarted: Delegate<[PlayerEvent, EventContext]>;
  readonly onTurnEnded: Delegate<[PlayerEvent, EventContext]>;
  readonly onPlayerJoined: Delegate<[PlayerEvent, EventContext]>;
  readonly onPlayerLeft: Delegate<[PlayerEvent, EventContext]>;
  readonly onSeatChanged: Delegate<[PlayerEvent, EventContext]>;
  readonly onTeamChanged: Delegate<[PlayerEvent, EventContext]>;
  readonly onChatMessage: Delegate<[PlayerEvent & { text: string }, EventContext]>;
  /** Ten times a second, with the seconds since the last. */
  readonly onTick: Delegate<[dt: number]>;

  /** Asked before a player's intent. Return `false`, or a reason, to refuse it. A handler that throws or awaits refuses too. */
  readonly tryObjectAction: Delegate<[ObjectHandle, ObservedObjectAction, EventContext]>;
  readonly tryPickUp: Delegate<[ObjectHandle, EventContext]>;
  readonly tryDrop: Delegate<[ObjectHandle, DropPlace, EventContext]>;
}

interface Player {
  peerId: string;
  displayName: string;
  seat: Seat | null;
  team: "a" | "b" | null;
  isHost: boolean;
  isBot: boolean;
  botId: string | null;
  difficultyId: string | null;
}

interface Zone {
  seat: Seat | null;
  name: string;
  zoneType: "hand" | "area";
  position: Vector;
  size: Vector;
  rotationY: number;
}

interface SpawnOptions {
  kind: ObjectKind;
  name?: string;
  presetId?: string;
  position: Vector;
  rotation?: Vector;
  scale?: Vector;
  color?: string;
  faceDown?: boolean;
  tags?: string[];
  metadata?: Metadata;
}

interface MenuItem {
  id: string;
  label: string;
  match?: { kinds?: ObjectKind[]; objectIds?: string[] };
  order?: number;
  danger?: boolean;
}

interface TextLabel {
  id: string;
  text: string;
  position: Vector;
  rotationY?: number;
  /** The height of a line. */
  size?: number;
  color?: string;
  background?: string | null;
}

interface World {
  log(text: unknown): void;
  broadcast(text: string): void;
  /** On table time. */
  wait(seconds: number): Promise<void>;
  getAllObjects(filter?: { kind?: ObjectKind; tag?: string }): Promise<ObjectHandle[]>;
  getObjectById(id: string): Promise<ObjectHandle | null>;
  spawnObject(options: SpawnOptions): Promise<ObjectHandle | null>;
  getPlayers(): Player[];
  /** Those of occupied seats, and the table's own. */
  getSeatZones(seat?: Seat): Promise<Zone[]>;
  getSnapPoints(): Promise<{ label: string; position: Vector; snapRadius: number }[]>;
  getSavedData(key?: string): Promise<string | null>;
  setSavedData(text: string, key?: string): Promise<void>;
  /** Marks who is to move. It is apart from the table's own turn order, which `getTurn` reports. */
  setTurn(seats: Seat | Seat[] | null): void;
  getTurn(): { enabled: boolean; seat: Seat | null };
  setScores(scores: Partial<Record<Seat, number>>): void;
  setGameOver(result: { winner: Seat } | { draw: true } | null): void;
  /** The seats whose screens are raised. What happens behind one is that seat's secret. */
  getScreens(): Seat[];
  getVariant(): { id: string | null; rulesEnforced: boolean };
  addObjectMenuItem(item: MenuItem): void;
  removeObjectMenuItem(id: string): void;
  setTextLabel(label: TextLabel): void;
  removeTextLabel(id: string): void;
  setHighlight(ids: string | string[], style: "playable" | null, options?: { seats?: Seat[] }): void;
  clearHighlights(): void;
}

type Tone = "info" | "success" | "warning" | "accent";
type WidgetAudience = { scope: "all" } | { scope: "seats"; seats: Seat[] };

interface WidgetAction {
  id: string;
  label: string;
  icon?: string;
  tone?: Tone;
  disabled?: boolean;
}

interface WidgetChoices {
  options: { id: string; label: string; entityId?: string }[];
  min?: number;
  max?: number;
  confirm?: WidgetAction;
}

/** Any text may bind `ui.set` values as `{key}`, `{key|fallback}` or `{seat.key|fallback}`. */
type Widget = {
  id: string;
  title?: string;
  placement?: { region: "upper" | "lower" | "lower-end" | "end" | "sheet" };
  audience?: WidgetAudience;
  dismissible?: boolean;
} & (
  | { kind: "status"; text: string; note?: string }
  | { kind: "player-panel"; counters: { label: string; value: string | number; icon?: string }[] }
  | { kind: "log"; maxLines?: number }
  | { kind: "actions"; actions: WidgetAction[] }
  | { kind: "prompt"; body?: string; actions: WidgetAction[]; timing?: { until: number } }
  | { kind: "choice"; body?: string; choices: WidgetChoices }
  | { kind: "result"; headline: string; lines?: string[]; actions?: WidgetAction[] }
);

interface WidgetEvent {
  widgetId: string;
  actionId: string | null;
  seat: Seat | null;
  peerId: string;
  /** The options chosen. */
  value?: string[];
  dismissed?: boolean;
}

interface Ui {
  toast(text: string, options?: { tone?: Tone; icon?: string; seconds?: number; to?: Seat | Seat[] | WidgetAudience }): void;
  /** A public line, about `seat` if one is given. */
  log(text: string, options?: { tone?: Tone; seat?: Seat }): void;
  /** A private value reaches only its seat. */
  set(key: string, value: string | number | boolean | null, seat?: Seat | null, options?: { private?: boolean }): void;
  show(widget: Widget): void;
  hide(ids: string | string[]): void;
  readonly onAction: Delegate<[WidgetEvent]>;
}

interface Bot {
  id: string;
  /** Called when the table's turn comes to its seat. The turn passes on once the promise settles. */
  onTurn(turn: { seat: Seat; difficultyId: string | null; signal: { aborted: boolean } }): unknown;
}

interface Bots {
  register(bot: Bot): void;
  /** Seats a registered bot in the first free seat. Null if there is none. */
  seat(id: string): Promise<Seat | null>;
  unseat(seat: Seat): void;
}

interface Referee {
  /** Once earlier moves are done: runs `change`, saves the state, and shows it. */
  move(change?: () => unknown): Promise<void>;
  /** From `show`: makes `change` a move after a while. The clock runs on for as long as `show` asks with the same key. */
  after(seconds: number, key: string, change: () => unknown): void;
}

type VariableTypes = { string: string; number: number; boolean: boolean; seat: Seat | null; object: ObjectHandle | null };
type VariableSpecs = Record<string, { type: keyof VariableTypes; default?: unknown; [note: string]: unknown }>;

declare const world: World;
declare const globalEvents: GlobalEvents;
declare const ui: Ui;
declare const bots: Bots;
/** Fills `state` from saved data, and calls `show`, which is to make the table agree with it. One to a game. */
declare function referee(state: object, show: () => unknown): Referee;
/** Gives the values that the scene set for this attachment, else the defaults. */
declare function declareVariables<Specs extends VariableSpecs>(
  specs: Specs,
): { [Name in keyof Specs]: VariableTypes[Specs[Name]["type"]] };
