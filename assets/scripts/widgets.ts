// `ui`: which widgets are shown, and for how long. widget_layout.ts lays each out as a pane of rows.

/** An entry of the scene's `uiLayouts`. */
type UiLayout = { state?: Record<string, StateDeclaration>; widgets?: (Widget & { hidden?: boolean })[] };
type ShownWidget = { widget: Widget; audience: Viewers | undefined; paneJson?: string };

/** A larger `timing.until` is a value of `Date.now`, and a smaller one is a duration in seconds. */
const MIN_TIMESTAMP = 1e11;

const layoutWidgets = new Map<string, Widget>();
const shownWidgets = new Map<string, ShownWidget>();
const widgetActions = new Multicast();
/** The handlers of the API's own widgets, by widget id. `ui.onAction` does not report these widgets. */
const internalWidgetHandlers = new Map<string, (event: WidgetEvent) => unknown>();
/** The first script that started. The API's own work runs on its budget. */
let apiOwner: number | undefined;

function invokeInternal(handler: Handler, ...args: unknown[]): void {
  if (apiOwner !== undefined) native.invoke(apiOwner, handler, ...args);
}

/** Sends the pane if it has changed. One that has no viewers is removed. */
function sendPane(shown: ShownWidget): void {
  const pane = createPane(shown.widget, shown.audience);
  const isHidden = shown.widget.when !== undefined && Object.values(pane.viewers ?? {})[0]?.length === 0;
  const paneJson = stringify({ stage: isHidden ? { hide: pane.id } : { show: pane } });
  if (paneJson !== shown.paneJson) native.send((shown.paneJson = paneJson));
}

function hideWidget(id: string): void {
  shownWidgets.delete(id);
  internalWidgetHandlers.delete(id);
  send("stage", { hide: id });
}

function getTimeoutSeconds({ timing }: Widget): number | undefined {
  if (typeof timing?.until !== "number") return timing?.seconds;
  return timing.until > MIN_TIMESTAMP ? (timing.until - Date.now()) / 1000 : timing.until;
}

function showWidget(widget: Widget): void {
  const shown = { widget, audience: resolveAudience(widget.audience) };
  sendPane(shown);
  shownWidgets.set(widget.id, shown);
  const timeoutSeconds = getTimeoutSeconds(widget);
  if (timeoutSeconds !== undefined) wait(timeoutSeconds).then(() => shownWidgets.get(widget.id) === shown && hideWidget(widget.id));
}

function showInternalWidget(widget: Widget, handler: (event: WidgetEvent) => unknown): void {
  showWidget(widget);
  internalWidgetHandlers.set(widget.id, handler);
}

function applyLayout({ state, widgets }: UiLayout): void {
  for (const [key, declaration] of Object.entries(state ?? {})) declareState(key, declaration);
  for (const widget of widgets ?? []) {
    layoutWidgets.set(widget.id, widget);
    // An invalid widget is reported, and the others are still shown.
    if (!widget.hidden) invokeInternal(showWidget, widget);
  }
}

function pressWidget({ pane, control, values }: Press, { actor, seat }: EventContext): void {
  const event: WidgetEvent = { widgetId: pane, actionId: control, seat, peerId: actor, value: values };
  const internalHandler = internalWidgetHandlers.get(pane);
  if (control !== null && shownWidgets.get(pane)?.widget.timing?.until === "action") invokeInternal(hideWidget, pane);
  if (internalHandler) invokeInternal(internalHandler, event);
  else Multicast.fire(widgetActions, control === null ? { ...event, dismissed: true } : event);
}

const tableUi: Ui = {
  toast(text, options) {
    send("toast", { text: stripMarkup(text), seconds: options?.seconds, viewers: resolveAudience(options?.to) });
  },
  log(text, options) {
    const plainText = stripMarkup(text);
    logLines.push({ text: plainText, control: "text", tone: options?.tone, icon: options?.icon });
    logLines.splice(0, logLines.length - MAX_LOG_LINES);
    shownWidgets.forEach((shown) => shown.widget.kind === "log" && sendPane(shown));
    send("say", { text: plainText });
  },
  set(key, value, seat, options) {
    setState(key, value ?? null, seat ?? null, !!options?.private);
    if (conditionKeys.has(key)) shownWidgets.forEach(sendPane);
  },
  show(widget: Widget | string, overrides?: Partial<Widget>) {
    if (typeof widget !== "string") return showWidget({ ...widget });
    const base = layoutWidgets.get(widget) ?? shownWidgets.get(widget)?.widget;
    if (!base) throw new TypeError(`ui.show: no layout has a widget with the id "${widget}"`);
    showWidget({ ...base, ...overrides, id: widget } as Widget);
  },
  hide: (ids) => [ids].flat().forEach((id) => hideWidget(id)),
  onAction: widgetActions,
};
