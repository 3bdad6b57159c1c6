//! Every key of Dicey Table's files, with the values that Baize understands.
//!
//! A key is `Any` if the importer rejects its invalid values, or if it has no effect on play: it is an editor's
//! bookkeeping, a catalogue's description, or a setting of another renderer.

use super::linter::Linter;
use super::rule::Rule::{Any, Check, Flag, List, Map, Object, OneOf, OpenObject, Range, Text, Unsupported};
use super::rule::{Keys, Rule};
use crate::table::{MAX_TEXT_CHARS, SceneEnvironment};

const VECTOR: Rule = Object(&[("x y z", Any)]);
const SIZE: Rule = Object(&[("x y z", Check(Linter::check_extent))]);
const COLOR: Rule = Check(Linter::check_color);
const FILE: Rule = Check(Linter::check_file_path);
const MODEL: Rule = Check(Linter::check_model_path);
const SEAT: Rule = Check(Linter::check_seat);
const AUDIENCE: Rule = Check(Linter::check_audience);
const PRESET: Rule = Check(Linter::check_preset_id);
const SCRIPT_ID: Rule = Check(Linter::check_script_id);
pub(super) const SCRIPT_VARIABLES: Rule = Map(&Check(Linter::check_script_variable));
const MATERIAL_ID: Rule = Check(Linter::check_material_id);
const SOUND_MATERIAL: Rule = Check(Linter::check_sound_material);
const ITEM: Rule = Check(Linter::check_item);
const TEXT: Rule = Text(MAX_TEXT_CHARS);
const SEAT_TITLE: Rule = Text(SceneEnvironment::MAX_SEAT_TITLE_CHARS);
const LENGTH: Rule = Range(f64::MIN, f64::MAX);

pub(super) const MANIFEST: Rule = Object(&[
    ("id description autoPlace credits license", Any),
    ("schemaVersion version compatibility assets excludedAssets slug category tags screenshots author", Any),
    ("name summary", TEXT),
    ("type", OneOf("game-pack table-pack room-pack")),
    ("coverImage", FILE),
    ("players", Object(&[("min max", Any)])),
    ("entry", Object(&[("setup script", Any)])),
    ("rules", List(&Object(&[("id kind title path url video", Any)]))),
    ("capabilities", Object(&[("version", Any), ("allowed", List(&Check(Linter::check_capability)))])),
    ("soundSets", List(&Object(&[("name material action", Any), ("variants", List(&FILE))]))),
    ("variants", List(&Object(&[("id name description rulesEnforced ranking", Any)]))),
    ("bots", Unsupported("only the bots that a script registers are offered")),
    (
        "aiModels",
        List(&Object(&[
            ("id label description path sizeBytes sha256 inputs outputs minTier opset", Any),
            ("format", OneOf("onnx")),
        ])),
    ),
    ("setupOptions", Unsupported("no options are offered")),
    ("dice diceEnabled", Unsupported("the menu offers Baize's own dice")),
    ("plugins pluginSettings assetRepos", Unsupported("nothing is fetched")),
]);

const SHEET: Rule = Object(&[
    ("texturePath", FILE),
    ("columns rows", Range(1.0, f64::MAX)),
    ("cardCount cardWidthPx cardHeightPx kind", Any),
]);

const CUSTOM_DECK: Rule = Object(&[
    ("face back", SHEET),
    ("extraFaceSheets", List(&SHEET)),
    ("cards", List(&Object(&[("cardId faceIndex count data", Any), ("label text", TEXT), ("assetPath", Any)]))),
    ("id definitionId name schemaVersion art backIsHidden cardFields deckFields data", Any),
    ("uniqueBacks", Unsupported("all of a deck's cards have one back")),
    ("sideways", Unsupported("the cards keep the deck's orientation")),
]);

const BUTTON: Rule = Object(&[
    ("shape", OneOf("round rect")),
    ("width height depth", LENGTH),
    ("colors", Object(&[("cap frame text", COLOR), ("base capPressed", Any)])),
    ("frame", Object(&[("thickness", LENGTH), ("enabled height", Any)])),
    ("face", Object(&[("kind", OneOf("text")), ("text", Text(usize::MAX)), ("size bold", Any)])),
    ("restrictTo", Check(Linter::check_restriction)),
    ("cornerRadius edgeFillet travel pressSeconds eventName editorPressable", Any),
]);

const METADATA: Rule = OpenObject(&[
    ("standardPresetId", PRESET),
    ("scriptId", SCRIPT_ID),
    ("scriptVars", SCRIPT_VARIABLES),
    ("customModelAssetId", MODEL),
    ("boardImageUrl", FILE),
    ("materialId", MATERIAL_ID),
    ("deckSource cardId", Text(usize::MAX)),
    ("customDeck", CUSTOM_DECK),
    ("cards", List(&OpenObject(&[("cardId faceDown", Any), ("label", TEXT)]))),
    ("tokenShape", OneOf("box cylinder sphere")),
    ("dieSides chipValue counter", Any),
    ("dieFaceLayout", PRESET),
    ("dieFaceStyle", OneOf("dots numbers numerals")),
    ("diceColors", Object(&[("background numbers", COLOR)])),
    ("button", BUTTON),
    ("infinite", Flag),
    ("search", OpenObject(&[("audience", AUDIENCE)])),
    ("dieFaces", Unsupported("the die has Baize's own faces")),
    ("cardSource faceUrls cardOverlays", Unsupported("cards come only from customDeck or deckSource")),
]);

pub(super) const OBJECT: Rule = Object(&[
    ("id kind label displayName faceDown locked tapped stackCount tags parentId seat", Any),
    ("position rotation velocity angularVelocity", VECTOR),
    ("scale", SIZE),
    ("color", COLOR),
    ("ownerSeat", SEAT),
    ("material", SOUND_MATERIAL),
    ("materialSlots", Map(&MATERIAL_ID)),
    ("soundSetOverrides", Check(Linter::check_sound_overrides)),
    ("metadata", METADATA),
    ("tooltip", Unsupported("the piece's name is shown instead")),
    ("capacityLimit", Unsupported("the container takes any number of pieces")),
    (
        "physics",
        Object(&[
            ("friction restitution collisionEnabled rigidbodyEnabled weldChildren", Any),
            ("collisionSize collisionOffset", VECTOR),
            ("bodyType", OneOf("static dynamic")),
            ("collisionShape", OneOf("auto box cylinder sphere convexHull mesh")),
            ("mass linearDamping angularDamping", Unsupported("Baize uses its own value")),
        ]),
    ),
    (
        "container",
        Object(&[
            ("form", Any),
            ("infinite", Flag),
            ("items finiteItems", List(&ITEM)),
            ("source", Object(&[("definition", Any), ("ref", Object(&[("type", Any), ("id", PRESET)]))])),
        ]),
    ),
]);

pub(super) const ZONE: Rule = Object(&[
    ("id name rotationY primary hideFromOthers faceUpOnEnter maxItems centerSnapPoint tagFilter arrangeGutter", Any),
    ("cardOverlap newCardEnd defaultSortMethodId fitToZone fitMaxOverlap role defaultPlayArea arrangeRows", Any),
    ("position", VECTOR),
    ("size", SIZE),
    ("type", OneOf("hand area")),
    ("owner", Object(&[("kind", OneOf("table"))])),
    ("showBoundary interaction", AUDIENCE),
    ("search", Object(&[("audience", AUDIENCE)])),
    ("arrange", OneOf("none stack row grid tray")),
    ("arrangeColumns", Range(1.0, f64::MAX)),
    ("enterFace", OneOf("face-up face-down none keep")),
    ("leaveFace", Unsupported("a card leaves the zone facing as its player lays it")),
    ("sortMethods", Unsupported("players sort their own hands")),
    ("trayLanes trayRotation traySpacing trayInfinite", Unsupported("a tray has one row of stacks")),
]);

const SEAT_ZONES: Rule = Object(&[
    ("seat group color templateLink pieceOverrides pieceGroupOverrides", Any),
    ("labelTextOverride", SEAT_TITLE),
    ("label", Object(&[("text", SEAT_TITLE), ("position", VECTOR), ("size rotationY fontSize", Any)])),
    ("zones", List(&Check(Linter::check_seat_zone))),
]);

const SURFACE: Rule = Object(&[("surfaceY halfX halfZ corner color", Any)]);

const PLACEMENT: Rule = Object(&[
    ("modelPath model", MODEL),
    ("position offset rotation", VECTOR),
    ("scale", SIZE),
    ("materialSlots", Map(&MATERIAL_ID)),
    ("yaw id label scope body locked castShadows receiveShadows", Any),
    ("solid", Unsupported("pieces pass through decor")),
]);

pub(super) const ASSEMBLY: Rule = Object(&[("version source name", Any), ("parts", List(&PLACEMENT))]);

const WALL: Rule = Object(&[
    ("color", COLOR),
    ("textureAssetId", Check(Linter::check_material_or_file)),
    ("textureTiling", Range(0.01, 1e3)),
    ("hidden", Any),
]);

const LIGHT: Rule = Object(&[
    ("type", OneOf("directional point spot omni")),
    ("color", COLOR),
    ("intensity", Range(0.0, 4.0)),
    ("position rotation", VECTOR),
    ("range innerConeAngle outerConeAngle id label falloffMode layers isStatic castShadows numCascades", Any),
    ("affectDynamic affectLightmapped affectSpecularity bake bakeArea bakeDir bakeNumSamples normalOffsetBias", Any),
    ("penumbraFalloff penumbraSize shadowBias shadowBlockerSamples shadowDistance shadowIntensity", Any),
    ("shadowResolution shadowSamples shadowType shadowUpdateMode", Any),
]);

const ROOM: Rule = Object(&[
    ("floor ceiling", WALL),
    (
        "walls",
        List(&Object(&[
            ("id", OneOf("north east south west")),
            ("label", Any),
            ("material", WALL),
            ("posters", Unsupported("no poster is drawn")),
        ])),
    ),
    ("lights", List(&LIGHT)),
    ("exterior", Object(&[("ground", OneOf("plane none")), ("color", COLOR), ("extent", Range(3.28, 1968.0))])),
    ("sounds", Unsupported("the room is silent")),
    ("openings", Unsupported("the walls are solid")),
]);

const ENVIRONMENT: Rule = Object(&[
    ("tableSurfaceColor ambientColor fogColor", COLOR),
    ("tableSurfaceTextureAssetId skyboxAssetId", FILE),
    ("fogEnabled", Any),
    ("fogDensity", Range(0.0, 0.0762)),
    ("skyboxRotation", VECTOR),
    ("skyboxSpin", Unsupported("the sky stands still")),
]);

/// The keys that a variant can replace.
pub(super) const VARIANT_KEYS: Keys = &[
    ("sceneScriptIds", List(&SCRIPT_ID)),
    ("sceneScriptVars", Check(Linter::check_scene_script_variables)),
    ("seatZones", List(&SEAT_ZONES)),
    ("tableZones", List(&Check(Linter::check_table_zone))),
    (
        "snapPoints",
        List(&Object(&[
            ("id groupId metadata rotationY snapRadius", Any),
            ("label", TEXT),
            ("position", VECTOR),
            ("ownerSeat", SEAT),
        ])),
    ),
    (
        "snapPointGrids",
        List(&Object(&[
            ("id metadata rows cols spacingX spacingZ rotationY snapRadius", Any),
            ("label", TEXT),
            ("center", VECTOR),
            ("ownerSeat", SEAT),
        ])),
    ),
];

/// The keys of a scene that only Dicey Table's editor uses.
pub(super) const EDITOR_KEYS: &str = "sceneId name roomSettings textures prefabs seatTemplate hierarchyFolders";

/// The other keys of a scene. `objects` and `materials` are checked as far as the variant uses them.
pub(super) const SCENE_KEYS: Keys = &[
    (EDITOR_KEYS, Any),
    ("objects materials unplaced", Any),
    ("schemaVersion", Check(Linter::check_schema_version)),
    ("variants", Object(&[("base deltas", Any)])),
    ("environment", ENVIRONMENT),
    ("room", ROOM),
    ("roomPack", Object(&[("budget", Any), ("decor", List(&PLACEMENT))])),
    ("table", SURFACE),
    (
        "tablePack",
        Object(&[
            ("surface", SURFACE),
            ("model", PLACEMENT),
            ("collider", OpenObject(&[("shape", OneOf("box cylinder")), ("mode", OneOf("primitive"))])),
            ("seatCount seatRing surfaceMaterial budget", Any),
        ]),
    ),
    ("packRefs", List(&Object(&[("packId version commitSha", Any), ("role", OneOf("table room"))]))),
    ("scripts", List(&Object(&[("id name compiled path language source refKind variables updatedAt", Any)]))),
    ("zones", Unsupported("zones come only from seatZones and tableZones")),
    ("uiLayouts", Unsupported("only the widgets that a script describes are shown")),
];

pub(super) const MATERIAL: Rule = Object(&[
    ("id name folder", Any),
    (
        "props",
        Object(&[
            ("diffuse emissive", COLOR),
            ("diffuseMap normalMap emissiveMap glossMap metalnessMap", FILE),
            ("gloss metalness opacity alphaTest tilingX tilingY offsetX offsetY", Range(-1e4, 1e4)),
            ("emissiveIntensity", Range(0.0, 1.0)),
            ("glossInvert useMetalness diffuseTint", Flag),
            ("blendType", OneOf("none normal")),
            ("cull", OneOf("back none")),
            ("aoMap heightMap lightMap specularMap cubeMap", Unsupported("the material is drawn without this map")),
            (
                "opacityMap alphaToCoverage ambient ambientTint bumpiness clearCoat clearCoatBumpiness clearCoatGloss",
                Any,
            ),
            ("depthTest depthWrite diffuseVertexColor glossMapChannel metalnessMapChannel heightMapFactor", Any),
            ("iridescence iridescenceThicknessMax iridescenceThicknessMin opacityFadesSpecular reflectivity", Any),
            ("refraction refractionIndex sheen sheenGloss specular specularityFactor thickness twoSidedLighting", Any),
            ("useIridescence useSheen aoMapChannel opacityMapChannel", Any),
        ]),
    ),
]);

/// A model's sidecar. The editor copies most of it to an object when the model is placed.
pub(super) const MODEL_META: Rule = Object(&[
    ("kind material color tags locked faceDown rotation spawnHeight lightmapStatic metadata containerInterior", Any),
    ("bodyType mass friction restitution linearDamping angularDamping originAuthored scale", Any),
    ("collisionShape", OneOf("auto box cylinder sphere convexHull mesh")),
    ("materialSlots", Map(&MATERIAL_ID)),
    ("triggers", List(&Object(&[("id name tag", Any), ("shape", OneOf("box")), ("position rotation size", VECTOR)]))),
    (
        "collider",
        Object(&[
            ("mode", Any),
            (
                "entries",
                List(&Object(&[
                    ("id name radius height source simplifyRatio", Any),
                    ("shape", OneOf("box cylinder sphere capsule convexHull hull mesh")),
                    ("axis", Range(0.0, 2.0)),
                    ("size offset rotation scale", VECTOR),
                    ("bakedPath", FILE),
                ])),
            ),
        ]),
    ),
]);
