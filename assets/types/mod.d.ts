// The globals of a mod. Each member of `api` needs the capability named on it.
/// <reference path="common.d.ts" />

type Xyz = { x: number; y: number; z: number };
type SoundMaterial = "wood" | "tile" | "metal" | "plastic" | "cardboard" | "felt" | "card";
type SoundAction =
  | "place"
  | "pickup"
  | "drop"
  | "slide"
  | "shuffle"
  | "roll"
  | "fall"
  | "topple"
  | "withdraw"
  | "collect"
  | "return-to-box"
  | "board-clear"
  | "box-pickup"
  | "box-place"
  | "bag-rummage"
  | "counter-land"
  | "counter-fall";

interface ModObject {
  id: string;
  kind: ObjectKind;
  label?: string | null;
  displayName?: string;
  position: Xyz;
  rotation?: Xyz;
  faceDown?: boolean;
  locked?: boolean;
  stackCount?: number;
  ownerSeat?: Seat | null;
  tags?: string[];
  /** Only `{__redacted: true}` for a piece that is not public. */
  metadata?: Metadata;
}

interface ModSound {
  action: SoundAction;
  material?: SoundMaterial;
  /** One of the pack's sound sets. */
  name?: string;
  objectId?: string;
  position?: Xyz;
  /** From 0 to 1. */
  volume?: number;
}

type ModVisibility = { scope: "all" } | { scope: "seat"; seats: Seat[] } | { scope: "players"; peerIds: string[] };

interface ModElement {
  id: string;
  parentId?: string | null;
  type: "panel" | "layout" | "text" | "button" | "input";
  order?: number;
  visibility?: ModVisibility;
  presentation?: { mode: "screen" | "modal"; anchor?: string; title?: string; subtitle?: string; dismissible?: boolean };
  layout?: { direction?: "row" | "column" };
  /** The `on` values name hooks, which get `{elementId, actorPeerId, value?}`. */
  props?: {
    text?: string;
    variant?: "body" | "caption" | "error" | "primary" | "secondary" | "ghost";
    selected?: boolean;
    disabled?: boolean;
    value?: string;
    placeholder?: string;
    onClick?: string;
    onChange?: string;
    onDismiss?: string;
  };
}

interface ModApi {
  /** `log` */
  log(text: unknown): void;
  /** `subscribe-events`: `onTurnStart`, `onTurnEnd`, `onPeerJoined`, `onPeerLeft`, `onSeatChanged`, `onHostMessage`, or an element's hook. */
  on(hook: string, handler: (event: any) => unknown): void;
  /** `read-context`: the seat of the person who hosts. */
  getMySeat(): Seat | null;
  /** `read-world` */
  listObjects(filter?: { kind?: ObjectKind; tag?: string }): Promise<ModObject[]>;
  /** `read-world` */
  listSeatZones(seat?: Seat): Promise<{ id: string; name: string; position: Xyz; rotationY: number }[]>;
  /** `spawn-object` */
  createObject(object: Omit<ModObject, "id"> & { id?: string }): void;
  /** `object-action` */
  objectAction(id: string, action: ModAction): void;
  /** `play-sound` */
  playSound(sound: ModSound | SoundAction): void;
  /** `play-sound`. Null restores the piece's own. */
  setObjectSound(id: string, action: SoundAction, sound: { kind: "builtin"; material: SoundMaterial } | { kind: "mod"; name: string } | null): void;
  /** `ui` */
  setUiElement(element: ModElement): Promise<void>;
  /** `ui`. It takes the element's children too. */
  deleteUiElement(id: string): Promise<void>;
  /** `host-message` */
  sendToHost(name: string, data?: unknown): Promise<void>;
  /** `read-cards`. The rows of the pack's own card catalogue. A key that it lacks is left out. */
  resolveCards(keys: string[]): Promise<{ cardId: string; data: Metadata }[]>;
  /** `read-decks`. Unavailable: always empty. */
  listDecks(query?: unknown): Promise<never[]>;
  /** `read-decks`. Unavailable: always null. */
  getDeck(id: string): Promise<null>;
  /** `plugin-call` */
  callPlugin(id: string, name: string, args?: unknown): Promise<{ ok: false; reason: "unavailable" }>;
}

declare const api: ModApi;
/** Called with `api` after the mod's body has run. */
declare const exports: { setup?: (api: ModApi) => unknown };
