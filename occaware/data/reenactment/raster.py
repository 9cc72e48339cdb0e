"""Triangle meshes: their normals, and their pixels."""

import numba
import numpy as np

from occaware.core.arrays import Array


@numba.njit(fastmath=True, nogil=True)
def vertex_normals(vertices: Array, triangles: Array) -> Array:
    """(vertices, 3), of length 1."""
    normals = np.zeros_like(vertices)
    for t in range(len(triangles)):
        a, b, c = triangles[t, 0], triangles[t, 1], triangles[t, 2]
        for axis in range(3):
            i, j = (axis + 1) % 3, (axis + 2) % 3
            area = (vertices[b, i] - vertices[a, i]) * (vertices[c, j] - vertices[a, j])
            area -= (vertices[b, j] - vertices[a, j]) * (vertices[c, i] - vertices[a, i])
            normals[a, axis] += area
            normals[b, axis] += area
            normals[c, axis] += area
    for v in range(len(normals)):
        length = np.sqrt(normals[v, 0] ** 2 + normals[v, 1] ** 2 + normals[v, 2] ** 2) + 1e-12
        for axis in range(3):
            normals[v, axis] /= length
    return normals


@numba.njit(fastmath=True, nogil=True)
def rasterise(vertices: Array, values: Array, triangles: Array, size: int) -> tuple[Array, Array]:
    """The nearest triangle's interpolated (size, size, channels) values, and where there is one."""
    depth = np.full((size, size), -1e9, np.float32)
    picture = np.zeros((size, size, values.shape[1]), np.float32)
    for t in range(len(triangles)):
        a, b, c = triangles[t, 0], triangles[t, 1], triangles[t, 2]
        ax, bx, cx = vertices[a, 0], vertices[b, 0], vertices[c, 0]
        ay, by, cy = vertices[a, 1], vertices[b, 1], vertices[c, 1]
        area = (by - cy) * (ax - cx) + (cx - bx) * (ay - cy)
        if abs(area) < 1e-9:
            continue
        for y in range(max(0, int(np.ceil(min(ay, by, cy)))), min(size, int(max(ay, by, cy)) + 1)):
            for x in range(max(0, int(np.ceil(min(ax, bx, cx)))), min(size, int(max(ax, bx, cx)) + 1)):
                u = ((by - cy) * (x - cx) + (cx - bx) * (y - cy)) / area
                v = ((cy - ay) * (x - cx) + (ax - cx) * (y - cy)) / area
                w = 1 - u - v
                z = u * vertices[a, 2] + v * vertices[b, 2] + w * vertices[c, 2]
                if min(u, v, w) > -1e-4 and z > depth[y, x]:
                    depth[y, x] = z
                    for k in range(values.shape[1]):
                        picture[y, x, k] = u * values[a, k] + v * values[b, k] + w * values[c, k]
    return picture, depth > -1e9
