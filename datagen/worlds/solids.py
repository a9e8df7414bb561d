"""The rounded solids that designs are assembled from. Each is (vertices, normals, faces)."""

import itertools

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.spatial import ConvexHull

Solid = tuple[np.ndarray, np.ndarray, np.ndarray]


def _arc(start: float, end: float, steps: int) -> np.ndarray:
    angles = np.radians(np.linspace(start, end, steps + 1))
    return np.stack([np.cos(angles), np.sin(angles)], 1)


def _revolve(profile: np.ndarray, profile_normals: np.ndarray, segments: int) -> Solid:
    circle = _arc(0, 360, segments)[:-1]

    def spin(points: np.ndarray) -> np.ndarray:
        heights = np.repeat(points[:, 1], segments)[:, None]
        return np.hstack([(points[:, None, :1] * circle).reshape(-1, 2), heights])

    ring = np.arange(len(profile) * segments).reshape(-1, segments)
    beside = np.roll(ring, -1, axis=1)
    faces = np.concatenate(
        [np.stack([ring[:-1], beside[:-1], beside[1:]], -1), np.stack([ring[:-1], beside[1:], ring[1:]], -1)]
    )
    return spin(profile), spin(profile_normals), faces.reshape(-1, 3)


def lathe(profile: np.ndarray, segments: int) -> Solid:
    """A profile of (radius, height), going up the outside, turned about z."""
    steps = np.diff(profile, axis=0)
    # Longer edges weigh more, so that a flat wall stays flat beside a small bevel.
    along = np.pad(steps, ((1, 0), (0, 0))) + np.pad(steps, ((0, 1), (0, 0)))
    normals = np.stack([along[:, 1], -along[:, 0]], 1)
    return _revolve(profile, normals / np.linalg.norm(normals, axis=1, keepdims=True), segments)


def ball(segments: int) -> Solid:
    half_circle = _arc(-90, 90, segments // 2)
    return _revolve(half_circle, half_circle, segments)


def ring(radius: float, thickness: float, segments: int) -> Solid:
    circle = _arc(-180, 180, 10)
    return _revolve(circle * thickness + (radius, 0), circle, segments)


def cylinder(radius: float, half_height: float, bevel: float, segments: int) -> Solid:
    lower, upper = _arc(-90, 0, 3), _arc(0, 90, 3)
    corner = np.array([radius - bevel, half_height - bevel])
    profile = np.vstack([(0, -half_height), lower * bevel + corner * (1, -1), upper * bevel + corner, (0, half_height)])
    return _revolve(profile, np.vstack([(0, -1), lower, upper, (0, 1)]), segments)


def tube(knots: np.ndarray, segments: int) -> Solid:
    """A smooth pipe in the plane y = 0, through knots given as rows of x, z and radius. Its ends are open."""
    spline = CubicSpline(np.arange(len(knots)), knots, bc_type="natural")
    steps = np.linspace(0, len(knots) - 1, 4 * len(knots))
    (x, z, radius), (dx, dz, growth) = spline(steps).T, spline(steps, 1).T
    speed, zeros = np.hypot(dx, dz), np.zeros_like(x)
    along = np.stack([dx, zeros, dz], 1)[:, None] / speed[:, None, None]
    circle = _arc(0, 360, segments)[:-1]
    outward = circle[:, :1] * np.cross((0, 1, 0), along) + circle[:, 1:] * (0, 1, 0)
    vertices = np.stack([x, zeros, z], 1)[:, None] + radius[:, None, None] * outward
    normals = (outward - along * (growth / speed)[:, None, None]).reshape(-1, 3)
    faces = _revolve(np.zeros((len(steps), 2)), np.zeros((len(steps), 2)), segments)[2]
    return vertices.reshape(-1, 3), normals / np.linalg.norm(normals, axis=1, keepdims=True), faces


def wrap(balls: np.ndarray) -> Solid:
    """The convex skin around balls given as rows of x, y, z and radius."""
    directions = np.unique(ball(16)[0].round(9), axis=0)
    # In each direction only the ball that reaches furthest touches the skin; several do along a flat side.
    reach = balls[:, :3] @ directions.T + balls[:, 3:]
    which, direction = np.nonzero(reach >= reach.max(0) - 1e-9)
    normals = directions[direction]
    vertices = balls[which, :3] + balls[which, 3:] * normals
    hull = ConvexHull(vertices)
    a, b, c = vertices[hull.simplices].transpose(1, 0, 2)
    inward = (np.cross(b - a, c - a) * hull.equations[:, :3]).sum(1) < 0
    return vertices, normals, np.where(inward[:, None], hull.simplices[:, ::-1], hull.simplices)


def box(half_sides: np.ndarray, bevel: float) -> Solid:
    return wrap(np.array([(*(half_sides - bevel) * signs, bevel) for signs in itertools.product((-1, 1), repeat=3)]))
