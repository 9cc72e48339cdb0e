"""The 25 facial regions of Poux et al., numbered from 0 here and from 1 wherever users see them."""

import numpy as np

from occaware.core.arrays import Array

REGION_COUNT = 25

# Per region: its vertices (landmarks, and the helper points below) | its neighbours.
_TABLE = """
A B 19 18 17 | 2 7
B C 21 20 19 | 1 3 7
C D 22 27 21 | 2 4 8 9
D E 24 23 22 | 3 5 10
E F 26 25 24 | 4 10
17 36 41 G 1 0 | 7 12 14
17 18 19 20 21 39 38 37 36 | 1 2 6 8
21 27 29 H 39 | 3 7 9 12 15
27 22 42 I 29 | 3 8 10 13 16
22 23 24 25 26 45 44 43 42 | 4 5 9 11
45 26 16 15 J 46 | 10 13 17
41 40 39 H K G | 6 8 14 15
42 47 46 J L I | 9 11 16 17
1 G K M O 4 3 2 | 6 12 15 18 19
H 29 30 M K | 8 12 14 16 20
29 I L N 30 | 9 13 15 17 21
J 15 14 13 12 R N L | 11 13 16 22 23
4 48 59 6 5 | 14 19 24
M 49 59 P O | 14 18 20 24
M 30 51 50 49 | 15 19 21
30 N 53 52 51 | 16 20 22
N R Q 55 53 | 17 21 23 25
54 12 11 10 55 | 17 22 25
59 58 57 8 7 6 | 18 19 25
57 56 55 10 9 8 | 22 23 24
"""
_ROWS = [[cell.split() for cell in line.split("|")] for line in _TABLE.strip().splitlines()]
_RAISED = {"A": 17, "B": 19, "C": 21, "D": 22, "E": 24, "F": 26}
_MIDPOINTS = {
    "G": "1 41",
    "J": "46 15",
    "K": "2 29",
    "L": "29 14",
    "H": "K 39",
    "I": "L 42",
    "M": "3 30",
    "N": "30 13",
    "O": "4 48",
    "P": "6 59",
    "Q": "10 55",
    "R": "12 54",
}
NEIGHBOURS = [frozenset(int(number) - 1 for number in row[1]) for row in _ROWS]


def _named_points(values: Array, lift: Array | float) -> dict[str, Array]:
    named = {str(index): value for index, value in enumerate(values)}
    named |= {name: values[index] + lift for name, index in _RAISED.items()}
    for name, ends in _MIDPOINTS.items():
        first, second = ends.split()
        named[name] = (named[first] + named[second]) / 2
    return named


def region_polygons(points: Array) -> list[Array]:
    """25 (n, 2) outlines on the landmarks of a levelled face."""
    named = _named_points(points, np.array([0, -np.linalg.norm(points[27] - points[33]) / 4]))
    return [np.array([named[vertex] for vertex in row[0]]) for row in _ROWS]


def region_means(values: Array) -> Array:
    """One value per landmark to (25,): the mean over each region's vertices."""
    named = _named_points(values, 0.0)
    return np.array([np.mean([named[vertex] for vertex in row[0]]) for row in _ROWS])
