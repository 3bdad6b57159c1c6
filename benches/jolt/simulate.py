"""Simulates a scene in native Jolt for 5 s at 90 Hz on one thread, and prints the CPU time as JSON.

The scene is a JSON list of bodies on standard input, in the format of `benches/all/physics_scenes.rs`. The table top is
at y = 0. Only the steps are timed.
"""

import json
import sys
import time
from collections.abc import Iterable

import culverin as jolt  # type: ignore[import-not-found]

# Jolt's tolerances suit bodies of about one unit, which a 16 mm die is at 20 units to the foot.
UNITS_PER_METER = 20 / 0.3048
GRAVITY = 9.81
FRICTION = 0.6
DIE_RESTITUTION = 0.3
TICK_RATE = 90
TICK_COUNT = 450


def scale_vector(meters: Iterable[float]) -> tuple[float, ...]:
    """Convert a vector from metres to the world's units."""
    return tuple(component * UNITS_PER_METER for component in meters)


def main() -> None:
    """Build the scene, step it, and print the measurement."""
    world = jolt.PhysicsWorld({"gravity": scale_vector((0, -GRAVITY, 0)), "penetration_slop": 0.003, "num_threads": 1})
    world.create_body(
        pos=scale_vector((0, -0.15, 0)),
        size=scale_vector((9, 0.15, 9)),
        shape=jolt.SHAPE_BOX,
        motion=jolt.MOTION_STATIC,
        friction=FRICTION,
    )
    handles = []
    for body in json.load(sys.stdin):
        half_extents = scale_vector(body["half_extents"])
        is_chip = body["kind"] == "chip"
        handle = world.create_body(
            pos=scale_vector(body["position"]),
            rot=tuple(body["rotation"]),
            size=(half_extents[1], half_extents[0]) if is_chip else half_extents,
            shape=jolt.SHAPE_CYLINDER if is_chip else jolt.SHAPE_BOX,
            motion=jolt.MOTION_DYNAMIC,
            friction=FRICTION,
            restitution=DIE_RESTITUTION if body["kind"] == "die" else 0,
        )
        world.set_linear_velocity(handle, *scale_vector(body["velocity"]))
        world.set_angular_velocity(handle, *body["angular_velocity"])
        handles.append(handle)

    start = time.process_time()
    for _ in range(TICK_COUNT):
        world.step(1 / TICK_RATE)
    cpu_seconds = time.process_time() - start

    measurement = {
        "cpu_milliseconds": cpu_seconds * 1e3,
        "awake_count": sum(world.is_active(handle) for handle in handles),
        "max_height": max(world.get_position(handle)[1] for handle in handles) / UNITS_PER_METER,
    }
    print(json.dumps(measurement))


if __name__ == "__main__":
    main()
