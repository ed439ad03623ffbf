"""Self-collision checking: signed distances between a robot's convex parts, in numba.

Bounding spheres and capsules are the broad phase, and GJK on convex hulls is the narrow phase.
A gap is measured across a separating plane. So it is a lower bound on the distance, and it is
negative when two parts overlap.
"""

import math
from typing import NamedTuple

import numpy as np

from humanik_ros.geometry.arrays import Flags, Floats, Indices
from humanik_ros.robot import se3
from humanik_ros.robot.se3 import Vec, add_scaled, cross, dot, jit, minus, norm, scaled, vec

TABLE = -1
"""Stands for the table as the second of a pair."""
RADIUS, SKIN, BODY, FIRST_VERTEX, END_VERTEX = range(6, 11)
"""The columns of `Obstacles.parts` that follow the two ends (6,) of a part's bounding capsule."""
_PRECISION = 2e-5
"""Metres, for a pair that is about to touch. A pair further apart has a looser tolerance."""


class Obstacles(NamedTuple):
    """What can collide.

    Attributes:
        parts: (K, 11), in metres in the frame of each part's body. The skin is how far the true
            shape can stand out from the hull of the part's vertices, and the capsule encloses both.
        vertices: (V, 3).
        pairs: (P, 2), the parts to keep apart.
        planes: (P, 4), for each pair the last separating direction in the second part's frame,
            which speeds up the next search. For the table, its normal and its offset.
    """

    parts: Floats
    vertices: Floats
    pairs: Indices
    planes: Floats

    def select(self, kept: Flags | Indices) -> "Obstacles":
        """The same parts, with only the `kept` pairs."""
        return self._replace(pairs=self.pairs[kept], planes=self.planes[kept])

    def afresh(self) -> "Obstacles":
        """A copy with its own `planes`, which `contacts` overwrites to warm-start its next call."""
        return self._replace(planes=self.planes.copy())


@jit
def contacts(obstacles: Obstacles, frames: Floats, within: float) -> Floats:
    """(C, 8), for the pairs under `within` metres apart with the bodies at `frames` (N + 1, 4, 4):
    the pair's index, its gap, the first part's witness point, and the normal toward that part."""
    parts, vertices, pairs, planes = obstacles
    # Each capsule's ends, then the centre and the radius of a sphere around it.
    ends, spheres = np.empty((len(parts), 6)), np.empty((len(parts), 4))
    for part in range(len(parts)):
        frame = frames[int(parts[part, BODY])]
        start = se3.transform_point(frame, vec(parts[part]))
        end = se3.transform_point(frame, vec(parts[part], 3))
        ends[part, 0], ends[part, 1], ends[part, 2] = start
        ends[part, 3], ends[part, 4], ends[part, 5] = end
        centre = add_scaled(start, minus(end, start), 0.5)
        spheres[part, 0], spheres[part, 1], spheres[part, 2] = centre
        spheres[part, 3] = (norm(minus(end, start)) + within) / 2 + parts[part, RADIUS]
    near = _broad_phase(spheres, pairs)
    found, count = np.empty((len(near), 8)), 0
    for pair in near:
        a, b = pairs[pair, 0], pairs[pair, 1]
        if b == TABLE:
            normal = vec(planes[pair])
            point = _support(parts[a], vertices, frames, scaled(normal, -1.0))
            gap = dot(point, normal) - planes[pair, 3] - parts[a, SKIN]
        elif _capsules_apart(ends, a, b, within + parts[a, RADIUS] + parts[b, RADIUS]):
            continue
        else:
            gap, point, normal = _gjk_distance(
                parts[a], parts[b], vertices, frames, planes[pair], within
            )
        if gap < within:
            found[count, 0], found[count, 1] = pair, gap
            found[count, 2], found[count, 3], found[count, 4] = point
            found[count, 5], found[count, 6], found[count, 7] = normal
            count += 1
    return found[:count]


@jit
def _broad_phase(spheres: Floats, pairs: Indices) -> Indices:
    """The indices of the pairs whose spheres overlap, and of all those with the table."""
    near, count = np.empty(len(pairs), np.intp), 0
    for pair in range(len(pairs)):
        # Unsigned indices and no branch make this loop several times faster.
        a, b = np.uintp(pairs[pair, 0]), np.uintp(max(pairs[pair, 1], 0))
        x, y = spheres[a, 0] - spheres[b, 0], spheres[a, 1] - spheres[b, 1]
        z, reach = spheres[a, 2] - spheres[b, 2], spheres[a, 3] + spheres[b, 3]
        near[count] = pair
        count += (x * x + y * y + z * z < reach * reach) | (pairs[pair, 1] == TABLE)
    return near[:count]


@jit
def _capsules_apart(ends: Floats, a: int, b: int, distance: float) -> bool:
    """Whether the capsules' axes are at least `distance` apart."""
    u = ends[a, 3] - ends[a, 0], ends[a, 4] - ends[a, 1], ends[a, 5] - ends[a, 2]
    v = ends[b, 3] - ends[b, 0], ends[b, 4] - ends[b, 1], ends[b, 5] - ends[b, 2]
    apart = ends[a, 0] - ends[b, 0], ends[a, 1] - ends[b, 1], ends[a, 2] - ends[b, 2]
    uu, vv, uv = dot(u, u) + 1e-18, dot(v, v) + 1e-18, dot(u, v)
    on_u, on_v = dot(u, apart), dot(v, apart)
    s = min(max((uv * on_v - vv * on_u) / (uu * vv - uv * uv + 1e-24), 0.0), 1.0)
    t = min(max((uv * s + on_v) / vv, 0.0), 1.0)
    s = min(max((uv * t - on_u) / uu, 0.0), 1.0)
    nearest = add_scaled(add_scaled(apart, u, s), v, -t)
    return dot(nearest, nearest) >= distance**2


@jit
def _support(part: Floats, vertices: Floats, frames: Floats, direction: Vec) -> Vec:
    """The support function: the part's farthest vertex along `direction`."""
    frame = frames[int(part[BODY])]
    x, y, z = se3.inverse_rotate(frame, direction)
    best, height = np.uintp(0), -math.inf
    for vertex in range(np.uintp(part[FIRST_VERTEX]), np.uintp(part[END_VERTEX])):
        here = x * vertices[vertex, 0] + y * vertices[vertex, 1] + z * vertices[vertex, 2]
        if here > height:
            best, height = np.uintp(vertex), here
    return se3.transform_point(frame, vec(vertices[best]))


@jit
def _gjk_distance(
    a: Floats, b: Floats, vertices: Floats, frames: Floats, plane: Floats, within: float
) -> tuple[float, Vec, Vec]:
    """The gap by Gilbert-Johnson-Keerthi, the witness point on `a`, and the separating normal.

    Each corner of the simplex is a pair: a point of `a` minus one of `b`, and that point of `a`.
    """
    frame, skins = frames[int(b[BODY])], a[SKIN] + b[SKIN]
    direction = se3.rotate(frame, vec(plane))
    gap, normal, distance = -math.inf, direction, math.inf
    first = second = third = nearest = (direction, direction)
    for iteration in range(24):
        on_a = _support(a, vertices, frames, scaled(direction, -1.0))
        new = minus(on_a, _support(b, vertices, frames, direction)), on_a
        if dot(new[0], direction) > gap:
            gap, normal = dot(new[0], direction), direction
        if not iteration:
            first = second = third = nearest = new
        tolerance = _PRECISION + 0.2 * max(gap - skins - within / 4, 0.0)
        if gap - skins >= within or distance - gap < tolerance:
            break
        corners, before = (first, second, third), distance
        for edge in range(3):
            one, other = corners[edge], corners[(edge + 1) % 3]
            s, t = _nearest_on_triangle(new[0], one[0], other[0])
            point = add_scaled(new[0], minus(one[0], new[0]), s)
            point = add_scaled(point, minus(other[0], new[0]), t)
            if norm(point) < distance:
                witness = add_scaled(on_a, minus(one[1], on_a), s)
                witness = add_scaled(witness, minus(other[1], on_a), t)
                distance, nearest = norm(point), (point, witness)
                first, second, third = new, one, other
        if not 1e-9 < distance < before:
            break
        direction = scaled(nearest[0], 1 / distance)
    plane[0], plane[1], plane[2] = se3.inverse_rotate(frame, normal)
    return gap - skins, nearest[1], normal


@jit
def _nearest_on_triangle(a: Vec, b: Vec, c: Vec) -> tuple[float, float]:
    """The weights of `b` and `c` in the triangle's nearest point to the origin, if that is not on
    the edge from `b` to `c`, which the search has already left behind."""
    u, v = minus(b, a), minus(c, a)
    normal = cross(u, v)
    area = dot(normal, normal)
    if area > 1e-20:
        s, t = dot(cross(v, a), normal) / area, dot(cross(a, u), normal) / area
        if s >= 0 and t >= 0 and s + t <= 1:
            return s, t
    s = min(max(-dot(a, u) / (dot(u, u) + 1e-30), 0.0), 1.0)
    t = min(max(-dot(a, v) / (dot(v, v) + 1e-30), 0.0), 1.0)
    return (s, 0.0) if norm(add_scaled(a, u, s)) < norm(add_scaled(a, v, t)) else (0.0, t)
