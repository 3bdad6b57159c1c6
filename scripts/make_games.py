#!/usr/bin/env python3
"""Writes the manifest and the scene of each game in assets/games. Given the program, it takes their covers too.

Usage: scripts/make_games.py [BAIZE]    (covers need Pillow)
"""

import json
import math
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

Json = dict[str, Any]
GAMES = Path(__file__).resolve().parent.parent / "assets/games"
SEATS = "red blue green yellow purple orange".split()


def feet(millimetres: float) -> float:
    return round(millimetres / 304.8, 5)


def xyz(x: float, y: float, z: float) -> Json:
    return {"x": feet(x), "y": feet(y), "z": feet(z)}


def item(preset: str, kind: str = "token", **more: Any) -> Json:
    return {"kind": kind, **more, "metadata": {"standardPresetId": preset, **more.get("metadata", {})}}


def piece(name: str, preset: str, at: tuple[float, float, float], kind: str = "token", yaw: float = 0, **more: Any) -> Json:
    return {"id": name, "position": xyz(*at), "rotation": {"y": yaw}, **item(preset, kind, **more)}


def table(half_x: float, half_z: float, corner: float, color: str) -> Json:
    return {"halfX": feet(half_x), "halfZ": feet(half_z), "corner": feet(corner), "color": color}


def around(count: int, nth: int, radius: float, right: float = 0) -> tuple[float, float]:
    """A point before a seat, clockwise from +Z."""
    angle = math.tau * nth / count
    return right * math.cos(angle) - radius * math.sin(angle), right * math.sin(angle) + radius * math.cos(angle)


def seats(count: int, radius: float, hands: bool = False) -> list[Json]:
    """Without `hands`, a seat's hand takes cards alone."""

    def seat(nth: int) -> Json:
        x, z = around(count, nth, radius - 70)
        size = {"x": feet(400), "z": feet(110)}
        hand = {"id": "Hand", "type": "hand", "position": xyz(x, 0, z), "size": size, "rotationY": -360 * nth / count}
        return {"seat": SEATS[nth], "zones": [hand] if hands else [], "label": {"position": xyz(x, 0, z)}}

    return [seat(nth) for nth in range(count)]


def grid(count: int, pitch: float, radius: float) -> list[Json]:
    spacing = {"spacingX": feet(pitch), "spacingZ": feet(pitch), "snapRadius": feet(radius)}
    return [{"label": "Point", "rows": count, "cols": count, **spacing}]


def on_squares(men: list[Json]) -> Json:
    board = piece("board", "board-chess", (0, 7.9, 0), "board", locked=True)
    top = table(480, 300, 70, "#1e6042")
    return {"table": top, "seatZones": seats(2, 300), "objects": [board, *men], "snapPointGrids": grid(8, 53.66, 38)}


def square(file: int, rank: int, height: float) -> tuple[float, float, float]:
    return (file - 3.5) * 53.66, 15.8 + height / 2, (3.5 - rank) * 53.66


def chess() -> Json:
    heights = {"pawn": 52, "rook": 58, "knight": 66, "bishop": 74, "queen": 84, "king": 95}
    men = []
    for side, dark, ranks, yaw in [("white", "", (0, 1), 35), ("black", "-dark", (7, 6), 215)]:
        for file, officer in enumerate("rook knight bishop queen king bishop knight rook".split()):
            for man, rank in zip([officer, "pawn"], ranks):
                at, name = square(file, rank, heights[man]), f"{side}-{man}-{'abcdefgh'[file]}"
                men.append(piece(name, f"chess-{man}{dark}", at, yaw=yaw if man == "knight" else 0))
        men.append(piece(f"{side}-spare-queen", f"chess-queen{dark}", (330, 42, -60 if dark else 60)))
    return on_squares(men)


def checkers() -> Json:
    cells = [(file, rank) for rank in [0, 1, 2, 5, 6, 7] for file in range(8) if (file + rank) % 2 == 0]
    return on_squares([piece(f"man-{f}-{r}", "checker-black" if r < 3 else "checker-white", square(f, r, 9)) for f, r in cells])


def backgammon() -> Json:
    def point(number: int, nth: int) -> tuple[float, float, float]:
        column = number - 1 if number <= 12 else 24 - number
        return 240 - column * 40 - (40 if column > 5 else 0), 14.5, (191 - nth * 36.5) * (1 if number <= 12 else -1)

    objects = [piece("board", "board-backgammon", (0, 5, 0), "board", locked=True)]
    for side, sign, color in [("white", 1, "#f4eee0"), ("black", -1, "#8e202c")]:
        for number, count in [(24, 2), (13, 5), (8, 3), (6, 5)]:
            at = number if sign > 0 else 25 - number
            objects += [piece(f"{side}-{number}-{nth}", f"checker-{side}", point(at, nth)) for nth in range(count)]
        dice = [item("die-d6", "die", color=color)] * 2
        objects.append(piece(f"{side}-cup", "cup", (350 * sign, 46, 150 * sign), "bag", container={"items": dice}))
    objects.append(piece("stakes", "counter", (-330, 5, 0), displayName="Stakes", metadata={"counter": 1}))
    spots = [point(number, nth) for number in range(1, 25) for nth in range(5)] + [(0, 14.5, z * 40) for z in range(-3, 4)]
    snaps = [{"label": "Point", "position": xyz(*at), "snapRadius": feet(26)} for at in spots]
    return {"table": table(480, 280, 70, "#24466e"), "seatZones": seats(2, 280), "objects": objects, "snapPoints": snaps}


def go() -> Json:
    objects = [piece("board", "board-go", (0, 12, 0), "board", locked=True)]
    for side, sign, color in [("black", 1, "#242226"), ("white", -1, "#f4f0e6")]:
        stones = {"infinite": True, "items": [item(f"go-piece-{side}", color=color)]}
        named = {"displayName": f"{side.title()} stones", "color": color, "container": stones}
        objects.append(piece(side, "bowl", (315 * sign, 33, 130 * sign), "bag", **named))
    return {"table": table(450, 270, 70, "#3c4a34"), "seatZones": seats(2, 270), "objects": objects, "snapPointGrids": grid(19, 23.5, 17)}


def dominoes() -> Json:
    tiles = [item(f"domino-{a}-{b}") for a in range(7) for b in range(a + 1)]
    bag = piece("boneyard", "bag", (300, 50, 300), "bag", displayName="Boneyard", container={"items": tiles})
    scores = [piece(f"{SEATS[nth]}-score", "counter", (x, 5, z), yaw=-90 * nth, displayName="Score") for nth in range(4) for x, z in [around(4, nth, 430, -250)]]
    top = table(500, 500, 160, "#1e6042")
    return {"table": top, "seatZones": seats(4, 500, hands=True), "objects": [bag, *scores], "snapPointGrids": grid(51, 12.25, 9)}


def scripted(scene: Json) -> Json:
    return {**scene, "scripts": [{"id": "rules", "path": "rules.ts"}], "sceneScriptIds": ["rules"]}


def dice_tray() -> Json:
    objects = [piece("tray", "tray-square-deep", (0, 24, 0), "board", scale=xyz(400, 48, 400), locked=True)]
    for nth, color in enumerate(["#ba1e28", "#205cb6", "#1a7a54", "#e2b432", "#703aa8", "#d66e18"]):
        for at, die in enumerate("d4 d6 d8 d10 d100 d12 d20".split()):
            x, z = around(6, nth, 380, (at - 3) * 34)
            objects.append(piece(f"{SEATS[nth]}-{die}", f"die-{die}", (x, 10, z), "die", -60 * nth, label=die, color=color))
        for name, right, rise, more in [("cup", 175, 46, {"kind": "bag"}), ("counter", -160, 5, {"displayName": "Hit points", "metadata": {"counter": 20}})]:
            x, z = around(6, nth, 400, right)
            objects.append(piece(f"{SEATS[nth]}-{name}", name, (x, rise, z), yaw=-60 * nth, **more))
    return scripted({"table": table(540, 540, 540, "#2c3048"), "seatZones": seats(6, 540), "objects": objects})


def deck(tag: str, x: float) -> Json:
    return piece("deck", "deck-standard", (x, 7.8, 0), "deck", faceDown=True, tags=[tag])


def holdem() -> Json:
    face = {"button": {"face": {"text": "DEALER"}, "colors": {"cap": "#f4eee0", "frame": "#f4eee0", "text": "#201c22"}}}
    marker = piece("dealer", "button-round", (-280, 5, 110), "button", scale=xyz(56, 10, 56), locked=True, tags=["poker"], displayName="Dealer", metadata=face)
    return scripted({"table": table(900, 480, 480, "#1e6042"), "objects": [deck("poker", -280), marker]})


def eights() -> Json:
    return scripted({"table": table(460, 460, 460, "#24466e"), "seatZones": seats(6, 460), "objects": [deck("eights", -55)]})


def five_dice() -> Json:
    dice = {"items": [item("die-d6", "die", scale=xyz(19, 19, 19), tags=["five"])] * 5}
    paper = {"scale": xyz(460, 0.3, 430), "color": "#f0e8d4", "physics": {"collisionEnabled": False}, "displayName": "Score sheet"}
    sheet = piece("sheet", "board", (0, 0.15, 0), "board", locked=True, tags=["five"], **paper)
    cup = piece("cup", "cup", (152, 46, 378), "bag", tags=["five"], container=dice)
    return scripted({"table": table(520, 520, 520, "#6e2430"), "seatZones": seats(6, 520), "objects": [sheet, cup]})


def lesson() -> Json:
    objects = [
        piece("pawn", "pawn-tall", (-200, 21, 160)),
        piece("die", "die-d6", (-90, 10, 160), "die", 20, scale=xyz(20, 20, 20)),
        piece("deck", "deck-standard", (0, 7.8, 140), "deck", faceDown=True),
        piece("disc", "checker-white", (105, 4.5, 150)),
        piece("card", "card-standard", (205, 0.2, 140), "card", faceDown=True, metadata={"cardId": "A♠"}),
    ]
    return scripted({"table": table(560, 380, 120, "#1e6042"), "seatZones": seats(1, 380), "objects": objects})


# The name, the players, the summary, the scene, and the variants with the usual one first.
LIBRARY: dict[str, tuple[str, tuple[int, int], str, Json | None, list[tuple[str, str]]]] = {
    "holdem": ("Texas hold'em", (2, 10), "No-limit poker with a dealer, real chips and bots.", holdem(), [("rising", "Rising blinds"), ("cash", "Fixed blinds")]),
    "eights": ("Crazy Eights", (2, 6), "Match the suit or the rank, and be first to empty your hand.", eights(), [("classic", "To 100 points"), ("one-round", "One round"), ("party", "With skips and draws")]),
    "five-dice": ("Five Dice", (1, 6), "Three throws of the cup, and thirteen boxes to fill.", five_dice(), []),
    "chess": ("Chess", (2, 2), "A wooden set. You keep the rules.", chess(), []),
    "checkers": ("Checkers", (2, 2), "Twelve men each. You keep the rules.", checkers(), []),
    "backgammon": ("Backgammon", (2, 2), "A board, two cups and the stakes. You keep the rules.", backgammon(), []),
    "go": ("Go", (2, 2), "A full board, and bowls that never empty. You keep the rules.", go(), []),
    "dominoes": ("Dominoes", (2, 4), "A double-six set, and hands that others can't see.", dominoes(), []),
    "dice-tray": ("Dice tray", (1, 6), "Seven dice, a cup and hit points for each role-player.", dice_tray(), []),
    "sandbox": ("Sandbox", (1, 10), "Cards, dice, chips and no rules.", None, []),
    "lesson": ("Lesson", (1, 1), "Grab, throw, shake, flick and the menu, in a minute.", lesson(), []),
    "empty": ("Empty table", (1, 10), "A bare table, 20 feet square.", None, []),
}


def write(path: Path, document: Json) -> None:
    """Each item of a list gets one line."""

    def field(key: str, value: Any) -> str:
        rows = isinstance(value, list) and value and isinstance(value[0], dict)
        lines = ",\n".join(f"    {json.dumps(row, ensure_ascii=False)}" for row in value) if rows else ""
        return f'  "{key}": ' + (f"[\n{lines}\n  ]" if rows else json.dumps(value, ensure_ascii=False))

    path.write_text("{\n" + ",\n".join(field(*pair) for pair in document.items()) + "\n}\n", encoding="utf-8")


def staging(game: str) -> list[Json]:
    """Requests to `baize sim` that make a game worth a picture."""
    bots = {"holdem": ("pink purple orange brown blue", 15.5), "eights": ("blue green yellow purple orange", 14)}
    if game == "five-dice":
        press = [{"op": "press", "as": "You", "widget": "act", "control": f"box-{box}"} for box in [12, 0, 2, 6, 3, 1, 4, 5]]
        throw = [{"op": "press", "as": "You", "widget": "act", "control": "throw"}, {"op": "step", "seconds": 6}]
        seated = [{"op": "join", "peer": "You", "seat": "red"}] + [{"op": "bot", "seat": seat, "bot": "Player"} for seat in ["blue", "orange"]]
        turns = [it for box in press for it in [*throw, box, {"op": "step", "seconds": 30}]]
        return [*seated, {"op": "press", "as": "You", "widget": "lobby", "control": "start"}, *turns, *throw]
    if game in bots:
        return [{"op": "bot", "seat": seat, "bot": "Player"} for seat in bots[game][0].split()] + [{"op": "step", "seconds": bots[game][1]}]
    stones = [(3, 6), (5, 6), (3, 4), (6, 4), (-6, 6), (-3, 6), (-6, 3), (-4, 4), (0, 5), (2, 2), (0, 0), (6, -6), (-6, -6), (-3, -6)]
    placed = {
        "go": [piece(f"s{n}", f"go-piece-{'white' if n % 2 else 'black'}", (x * 23.5, 29, z * 23.5)) for n, (x, z) in enumerate(stones)],
        "dominoes": [piece(f"d{n}", f"domino-{ends}", (x, 4, 200), yaw=0 if ends[0] == ends[2] else 90) for n, (x, ends) in enumerate(zip([-135, -86, -37, 0, 37, 86, 135], "2-1 5-2 6-5 6-6 3-6 4-3 0-4".split()))],
    }
    return [{"op": "spawn", "object": it} for it in placed.get(game, [])]


def take_cover(baize: str, game: str) -> None:
    from PIL import Image

    with tempfile.TemporaryDirectory() as folder:
        requests = "".join(json.dumps(it) + "\n" for it in [*staging(game), {"op": "save", "path": f"{folder}/save"}])
        subprocess.run([baize, "sim", game, "--seed", "5"], input=requests, text=True, stdout=subprocess.DEVNULL, check=True)
        subprocess.run([baize, "screenshot", f"{folder}/save", "--seed", "5", "--bare", "--out", f"{folder}/all.png"], check=True)
        picture = Image.open(f"{folder}/all.png").crop((240, 265, 1360, 895) if game in "chess checkers backgammon go" else (240, 185, 1360, 815))
        picture.resize((448, 252), Image.LANCZOS).save(GAMES / game / "cover.webp", quality=82)


for game, (name, (least, most), summary, scene, variants) in LIBRARY.items():
    rules = [{"kind": "markdown", "id": "rules", "title": "Rules", "path": "rules.md"}]
    manifest = {"schemaVersion": "1.0", "type": "game-pack", "id": f"baize.{game}", "name": name, "version": "1.0.0", "summary": summary}
    manifest |= {"players": {"min": least, "max": most}, "coverImage": "cover.webp", "rules": rules, "license": "MIT OR Apache-2.0"}
    manifest |= {"credits": [{"title": "Pieces, sounds and rules page", "creator": "the Baize project"}, {"title": "Lettering", "creator": "DejaVu fonts"}]}
    write(GAMES / game / "diceytable.mod.json", manifest | ({"variants": [{"id": id, "name": title} for id, title in variants]} if variants else {}))
    if scene:
        write(GAMES / game / "setup.json", {"schemaVersion": 2, **scene} | ({"variants": {"base": variants[0][0]}} if variants else {}))
    if sys.argv[1:]:
        take_cover(sys.argv[1], game)
