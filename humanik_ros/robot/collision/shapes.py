"""Collision geometry: for each shape in the URDF, a convex hull and a capsule around it.

Capsules alone are too fat to let a humanoid's arms hang at its sides, so they only rule out the
pairs that are far apart, and the hulls decide the rest.
"""

from functools import cache
from itertools import permutations

import numpy as np
import trimesh
import yourdfpy
from scipy.spatial import ConvexHull

from humanik_ros.errors import HumanikError
from humanik_ros.geometry.arrays import Floats
from humanik_ros.robot.collision.distance import BODY, TABLE, Obstacles
from humanik_ros.robot.description.urdf import Description, resolve

_TOLERANCE = 0.001
_MOST_VERTICES = 200


def all_obstacles(description: Description, table: Floats | None) -> Obstacles:
    """Every part, paired both ways with all but its neighbours, and with the plane `table` (4,)."""
    parts, vertices = _solid_parts(description)
    if not len(parts):
        raise HumanikError("the URDF has no collision or visual shapes to keep apart")
    lineages = [set(description.lineage(int(body))) for body in parts[:, BODY]]
    pairs = [
        (a, b) for a, b in permutations(range(len(parts)), 2) if len(lineages[a] ^ lineages[b]) > 1
    ]
    planes = np.tile([0.0, 0.0, 1.0, 0.0], (len(pairs), 1))
    if table is not None:
        pairs += [(part, TABLE) for part in range(len(parts))]
        planes = np.vstack([planes, np.tile(table, (len(parts), 1))])
    return Obstacles(parts, vertices, np.array(pairs, np.intp).reshape(-1, 2), planes)


def _solid_parts(description: Description) -> tuple[Floats, Floats]:
    """The `parts` and the `vertices` of `Obstacles`."""
    parts, vertices = [], np.empty((0, 3))
    for link in description.urdf.links:
        mount = description.mount(link.name)
        # A link without collision shapes, such as the G1's hand, is still solid.
        for shape in link.collisions or link.visuals:
            frame = mount.transform @ (np.eye(4) if shape.origin is None else shape.origin)
            points = trimesh.transform_points(_points(description, shape.geometry), frame)
            hull, skin = _simplified_hull(points)
            first, vertices = len(vertices), np.vstack([vertices, hull])
            parts.append([*_bounding_capsule(hull, skin), skin, mount.body, first, len(vertices)])
    return np.array(parts), vertices


def _points(description: Description, geometry: yourdfpy.Geometry) -> Floats:
    # Round shapes are widened by what their facets cut off.
    if geometry.box:
        mesh = trimesh.creation.box(geometry.box.size)
    elif geometry.cylinder:
        mesh = trimesh.creation.cylinder(geometry.cylinder.radius * 1.005, geometry.cylinder.length)
    elif geometry.sphere:
        mesh = trimesh.creation.icosphere(3, geometry.sphere.radius * 1.005)
    else:
        path = resolve(geometry.mesh.filename, description.folder)
        mesh = trimesh.load_mesh(path, process=False, skip_materials=True)
        if not len(mesh.vertices):
            raise HumanikError(f"the mesh {path} is empty or cannot be read")
        mesh.apply_scale(1.0 if geometry.mesh.scale is None else geometry.mesh.scale)
    return np.array(mesh.vertices)


def _simplified_hull(points: Floats) -> tuple[Floats, float]:
    """A few of the hull's vertices, and a bound on how far the others are from their hull."""
    # Jittered by a micrometre, so that a flat shape has a hull too.
    points = points + np.random.default_rng(0).uniform(-1e-6, 1e-6, points.shape)
    corners = points[ConvexHull(points).vertices]
    directions = _directions()
    # In blocks that stay in the processor's cache, which is several times faster.
    extremes = np.hstack(
        [(block @ corners.T).argmax(axis=1) for block in np.array_split(directions, 64)]
    )
    extents = np.einsum("ij,ij->i", directions, corners[extremes])
    chosen: list[int] = []
    reached = np.full(len(directions), -np.inf)
    while len(chosen) < _MOST_VERTICES and (extents - reached).max() > _TOLERANCE:
        chosen.append(extremes[(extents - reached).argmax()])
        reached = np.maximum(reached, directions @ corners[chosen[-1]])
    if len(chosen) < 4 or len(corners) <= 2 * len(chosen) < 40:
        return corners, 0.0
    # Between the directions tried, the furthest vertex left out is above one of the new faces.
    planes = ConvexHull(corners[chosen], qhull_options="QJ").equations
    above = (corners @ planes[:, :3].T + planes[:, 3]).max()
    return corners[chosen], float(max(above, (extents - reached).max()))


@cache
def _directions() -> Floats:
    return np.array(trimesh.creation.icosphere(4).vertices)


def _bounding_capsule(vertices: Floats, skin: float) -> Floats:
    """(7,): the two ends and the radius, in metres."""
    middle = (vertices.min(axis=0) + vertices.max(axis=0)) / 2
    axis = np.linalg.svd(vertices - middle, full_matrices=False)[2][0]
    heights = (vertices - middle) @ axis
    girth = np.linalg.norm(vertices - middle - heights[:, None] * axis, axis=1).max()
    extent = max(np.abs(heights).max() - 0.6 * girth, 0.0)
    nearest = middle + heights.clip(-extent, extent)[:, None] * axis
    radius = np.linalg.norm(vertices - nearest, axis=1).max() + skin
    return np.r_[middle - extent * axis, middle + extent * axis, radius]
