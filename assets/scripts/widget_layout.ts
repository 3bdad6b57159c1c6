// Converts a widget to a pane of rows. The host fills in the values for each viewer.
/* oxlint-disable no-unused-vars -- The other files of this directory share its scope. */

const MAX_LOG_LINES = 30;
/** A pane does not scroll, so a log that asks for more than `MAX_LOG_LINES` shows this many. */
const LONG_LOG_LINES = 8;
const logLines: Cell[] = [];

type Rows = Pane["rows"];
type WidgetLayout = { region: string; rows: Rows; picks?: Pane["picks"] };

/** Removes the bold and colour tags, which a pane cannot draw. */
function stripMarkup(text: unknown): string {
  return String(text)
    .replace(/\*\*(\S(?:[^*]*\S)?)\*\*/g, "$1")
    .replace(/\[color=[^\]]{1,32}\]|\[\/color\]/g, "");
}

function parseHexColor(text: string | undefined): Cell["iconColor"] {
  const channels = /^#([\da-f]{2})([\da-f]{2})([\da-f]{2})$/i.exec(text ?? "");
  return channels?.slice(1).map((channel) => parseInt(channel, 16));
}

function createTextRows(text: unknown, tone?: string): Rows {
  const isEmpty = text === undefined || text === null || text === "";
  return isEmpty ? [] : [{ cells: [{ text: stripMarkup(text), control: "text", tone }] }];
}

function createRows(cells: Cell[], perSeat?: boolean): Rows {
  return cells.length > 0 ? [{ cells, perSeat }] : [];
}

/** Restricts `cell` to the viewers, or in a row for each seat to the seats, that `predicate` selects. */
function restrictCell(cell: Cell, predicate: SeatPredicate): Cell {
  const filter = createViewerFilter(predicate);
  return filter ? { ...cell, viewers: [filter] } : cell;
}

function createActionCell(action: WidgetAction, control: Control): Cell {
  const { id, label, icon, tone, accent, emphasis, entityId, disabled } = action;
  const cell = { text: stripMarkup(label ?? id), icon, iconColor: parseHexColor(accent), pieceName: entityId };
  if (disabled) return { ...cell, control: "text", tone: "muted" };
  return { ...cell, control, tone: tone ?? (emphasis === "strong" ? "accent" : undefined) };
}

/** An action with conditions has a cell for each of its states, and each viewer sees at most one. */
function createButtonCells(action: WidgetAction, ignoresSelection?: boolean): Cell[] {
  const createCell = (variant: WidgetAction, selected?: boolean): Cell => {
    const confirmation = typeof variant.confirm === "string" ? variant.confirm : undefined;
    return createActionCell(variant, { button: { id: action.id, selected, ignoresSelection, confirmation } });
  };
  const { when, activeWhen, enabledWhen, states } = action;
  if ((when ?? activeWhen ?? enabledWhen) === undefined) return [createCell(action)];
  const getState = (seat: Seat | null): string => {
    if (!evaluateCondition(when, seat)) return "hidden";
    if (!evaluateCondition(enabledWhen, seat)) return "disabled";
    return evaluateCondition(activeWhen ?? false, seat) ? "active" : "normal";
  };
  const cellsByState = {
    normal: createCell(action),
    active: createCell({ ...action, ...states?.active }, true),
    disabled: createCell({ ...action, ...states?.disabled, disabled: true }),
  };
  const usedStates = new Set([null, ...ALL_SEATS].map(getState));
  return Object.entries(cellsByState)
    .filter(([state]) => usedStates.has(state))
    .map(([state, cell]) => restrictCell(cell, (seat) => getState(seat) === state));
}

function createButtonRows(actions: WidgetAction[] | undefined, ignoresSelection?: boolean): Rows {
  return createRows((actions ?? []).flatMap((action) => createButtonCells(action, ignoresSelection)));
}

function createCounterCell({ label, value, max, icon, tone }: WidgetCounter): Cell {
  return { text: `${label} ${value}${max === undefined ? "" : `/${max}`}`, control: "text", icon, tone };
}

/** Every viewer sees these rows, so their conditions cannot read private values. */
function createPlayerRows({ counters = [], badges = [] }: Extract<Widget, { kind: "player-panel" }>): Rows {
  const applyCondition = (cell: Cell, condition: WidgetCondition | undefined): Cell =>
    condition === undefined ? cell : restrictCell(cell, (seat) => evaluateCondition(condition, seat, false));
  const badgeCells = badges.map(({ text = "", icon, tone, when }) => applyCondition({ text, control: "text", icon, tone }, when));
  const counterCells = counters.map((counter) => applyCondition(createCounterCell(counter), counter.when));
  return [{ perSeat: true, cells: [...badgeCells, ...counterCells] }];
}

/** A prompt for one option, with no `confirm`, has a button for each option. Otherwise the options are toggles. */
function layOutChoices(widget: Extract<Widget, { kind: "prompt" | "choice" }>): WidgetLayout {
  const bodyRows = createTextRows(widget.body);
  const { options = [], confirm, min = 1, max = 1 } = widget.choices ?? {};
  if (widget.kind === "prompt" && !confirm && max <= 1) {
    return { region: "sheet", rows: [...bodyRows, ...createButtonRows(options), ...createButtonRows(widget.actions)] };
  }
  const toggles = options.map((option) => createActionCell(option, { toggle: { id: option.id } }));
  const confirmRows = createButtonRows([confirm ?? { id: "confirm", label: "Confirm" }]);
  const rows = [...bodyRows, { cells: toggles }, ...confirmRows, ...createButtonRows(widget.actions, true)];
  return { region: "sheet", rows, picks: [min, max] };
}

function createCardRows({ card, stats = [] }: Extract<Widget, { kind: "card" }>): Rows {
  const createStatCell = (stat: WidgetStat): Cell =>
    createCounterCell({ ...stat, tone: stat.change === "up" ? "success" : stat.change === "down" ? "warning" : stat.tone });
  const picture: Cell = { text: card?.label ?? "", control: "text", pieceName: card?.entityId };
  return [{ cells: [picture] }, ...createRows(stats.map(createStatCell))];
}

/** A kind that is not known shows its texts and its actions, so that its game stays playable. */
function layOutUnknownWidget(widget: Record<string, unknown>): WidgetLayout {
  const texts = [widget.headline, widget.text, widget.body, widget.note].filter((text) => typeof text === "string");
  const actions = Array.isArray(widget.actions) ? widget.actions : [];
  if (typeof widget.kind !== "string" || (texts.length + actions.length === 0 && !widget.title)) {
    throw new TypeError(`there is no widget of kind ${widget.kind}`);
  }
  return { region: "lower", rows: [...texts.flatMap((text) => createTextRows(text)), ...createButtonRows(actions)] };
}

/** Returns the rows of `widget`, and the region that its kind has by default. */
function layOutWidget(widget: Widget): WidgetLayout {
  switch (widget.kind) {
    case "status":
      return { region: "upper", rows: [...createTextRows(widget.text), ...createTextRows(widget.body), ...createTextRows(widget.note, "muted")] };
    case "player-panel":
      return { region: "end", rows: createPlayerRows(widget) };
    case "log": {
      const lineCount = (widget.maxLines ?? 6) > MAX_LOG_LINES ? LONG_LOG_LINES : (widget.maxLines ?? 6);
      return { region: "end", rows: logLines.slice(-lineCount).map((cell) => ({ cells: [cell] })) };
    }
    case "actions":
      return { region: "lower", rows: createButtonRows(widget.actions) };
    case "prompt":
    case "choice":
      return layOutChoices(widget);
    case "result": {
      const lineRows = (widget.lines ?? []).flatMap((text) => createTextRows(text));
      return { region: "sheet", rows: [...createTextRows(widget.headline, "accent"), ...lineRows, ...createButtonRows(widget.actions)] };
    }
    case "card":
      return { region: "lower", rows: createCardRows(widget) };
    default:
      return layOutUnknownWidget(widget);
  }
}

function createPane(widget: Widget, audience: Viewers | undefined): Pane {
  const { region, rows, picks } = layOutWidget(widget);
  return {
    id: widget.id,
    title: widget.title && stripMarkup(widget.title),
    icon: widget.icon ?? widget.theme?.icon,
    region: widget.placement?.region ?? region,
    viewers: filterAudience(audience, widget.when),
    dismissible: widget.dismissible ?? widget.kind === "result",
    picks,
    rows,
  };
}
