import numpy as np
import pytest

from occaware.core.facs import DEFAULT_AUS
from occaware.data.synthetic.anatomy import express, random_person
from occaware.data.synthetic.portrait import Portrait


@pytest.mark.parametrize("au", DEFAULT_AUS)
def test_each_au_changes_the_drawn_face(au):
    rng = np.random.default_rng(3)
    person = random_person(rng)
    portrait = Portrait(person, rng, 208)
    rest, moved = (portrait.paint(express(person, s), s)[0].astype(int) for s in ({}, {au: 0.8}))
    assert (np.abs(rest - moved).max(-1) > 15).sum() > 60
