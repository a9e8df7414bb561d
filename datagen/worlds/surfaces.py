"""Turns any triangles into a `Mesh` that shades well."""

from typing import TYPE_CHECKING

import numpy as np
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components

from datagen.core.mesh import Mesh

if TYPE_CHECKING:
    from trimesh import Trimesh

_CREASE = np.radians(35)
_GEOMETRY_TOLERANCE, _SHADING_TOLERANCE = 1e-3, 0.01


def repaired(surface: "Trimesh") -> "Trimesh":
    """The surface with one face wherever it had several, none without area, and neighbours wound the same way."""
    surface = surface.copy()
    surface.update_faces(surface.unique_faces() & (surface.area_faces > 1e-14 * surface.area))
    surface.update_faces(~_second_sides_of_quads(surface))
    surface.faces = np.where(_wrongly_wound(surface)[:, None], surface.faces[:, ::-1], surface.faces)
    surface.remove_unreferenced_vertices()
    return surface


def shaded(surface: "Trimesh", mend_sharp: bool = True) -> Mesh:
    """Scaled so that its longest side runs from -1 to 1, and smooth except across sharp edges.

    Without `mend_sharp`, a surface that has only sharp edges is smooth all over, as it was in format 1.
    """
    import trimesh

    surface = surface.copy()
    surface.apply_translation(-surface.bounds.mean(0))
    surface.apply_scale(2 / surface.extents.max())
    if mend_sharp and (surface.face_adjacency_angles >= _CREASE).all():
        surface.unmerge_vertices()
    else:
        surface = trimesh.graph.smooth_shade(surface, angle=_CREASE, facet_minarea=None)
    faces = np.array(surface.faces)
    return Mesh(np.array(surface.vertices), np.array(surface.vertex_normals), faces, np.zeros(len(faces), int))


def look_alike(first: Mesh, second: Mesh) -> bool:
    """Whether two meshes agree in bounds, area, moments and shading, however their vertices are numbered."""
    (geometry, shading), (other_geometry, other_shading) = _statistics(first), _statistics(second)
    is_same_geometry = np.allclose(geometry, other_geometry, rtol=0, atol=_GEOMETRY_TOLERANCE)
    return is_same_geometry and abs(shading - other_shading) < _SHADING_TOLERANCE


def _statistics(mesh: Mesh) -> tuple[np.ndarray, float]:
    corners = mesh.vertices[mesh.faces]
    crosses = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    areas, sums = np.linalg.norm(crosses, axis=1), corners.sum(1)
    weights = areas / areas.sum()
    second = (np.einsum("f,fci,fcj->ij", weights, corners, corners) + (sums.T * weights) @ sums) / 12
    geometry = np.hstack([mesh.extent, np.log(areas.sum()), weights @ sums / 3, second.ravel()])
    # The mean cosine between a face's normal and those of its corners.
    return geometry, float((mesh.normals[mesh.faces].mean(1) * crosses).sum() / areas.sum())


def _second_sides_of_quads(surface: "Trimesh") -> np.ndarray:
    """(F,): the triangles that cover a quad a second time, split along its other diagonal."""
    is_flat = np.abs(np.cos(surface.face_adjacency_angles)) > np.cos(_CREASE)
    quads = np.sort(np.hstack([surface.face_adjacency_edges, surface.face_adjacency_unshared])[is_flat], axis=1)
    pairs, doubled = surface.face_adjacency[is_flat], np.zeros(len(surface.faces), bool)
    _, firsts, groups = np.unique(quads, axis=0, return_index=True, return_inverse=True)
    kept = pairs[firsts[groups.ravel()]]
    doubled[pairs[~(pairs[:, :, None] == kept[:, None]).any((1, 2))]] = True
    return doubled


def _wrongly_wound(surface: "Trimesh") -> np.ndarray:
    """(F,): the faces to flip, so that each is wound as its neighbours are."""
    count, (first, second) = len(surface.faces), surface.face_adjacency.T
    start, end = surface.face_adjacency_edges.T[:, :, None]

    def runs_forward(faces: np.ndarray) -> np.ndarray:
        return ((faces == start) & (np.roll(faces, -1, axis=1) == end)).any(1)

    clash = runs_forward(surface.faces[first]) == runs_forward(surface.faces[second])
    # Node f is face f as it is, and node f + count is that face flipped. Edges join those that agree.
    ends = np.hstack([first, first + count]), np.hstack([second + count * clash, second + count * ~clash])
    _, labels = connected_components(coo_matrix((np.ones(len(ends[0])), ends), (2 * count,) * 2), directed=False)
    return labels[:count] > labels[count:]
