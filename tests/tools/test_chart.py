"""Plots put their curves and numbers in the right places."""

from io import BytesIO

import numpy as np
import pytest
from hypothesis import assume, given, settings, strategies as st
from PIL import Image

from greenroom.bot.tools.maths.chart import line_chart, ticks

XS = np.linspace(0, 1, 801)


def curve(picture):
    """Where the first curve is, as shares of the frame's width and height from its lower left corner."""
    pixels = np.asarray(Image.open(BytesIO(picture))).astype(int)
    dark = pixels.sum(axis=2) < 500
    rows, columns = np.flatnonzero(dark.mean(axis=1) > 0.7), np.flatnonzero(dark.mean(axis=0) > 0.7)
    framed = pixels[rows[0] : rows[-1], columns[0] : columns[-1]]
    ys, xs = np.nonzero((framed == (0x1F, 0x77, 0xB4)).all(axis=2))
    return xs / framed.shape[1], 1 - ys / framed.shape[0]


@pytest.mark.parametrize("size", [1, 1e-200, 1e200])
def test_a_curve_is_drawn_to_scale(size):
    xs, ys = curve(line_chart("x", XS, [("square", size * XS**2)], (0, size)))
    assert xs.min() < 0.05 and xs.max() > 0.98 and np.abs(ys - xs**2).max() < 0.02


def test_a_gap_is_not_bridged_and_what_is_out_of_view_stays_out():
    values = np.select([XS < 0.3, XS < 0.5, XS < 0.8], [0.2, np.nan, 0.7], 1e299)
    xs, ys = curve(line_chart("x", XS, [("steps", values)], (0, 1)))
    assert not ((xs > 0.31) & (xs < 0.49)).any() and not (xs > 0.81).any()
    assert np.abs(ys[(xs > 0.51) & (xs < 0.79)] - 0.7).max() < 0.01


@pytest.mark.parametrize("value", [0, 5, -1e-30])
def test_a_constant_runs_through_the_middle(value):
    _, ys = curve(line_chart("x", XS, [("constant", np.full(len(XS), float(value)))]))
    assert np.abs(ys - 0.5).max() < 0.01


def test_ticks_are_round_numbers():
    assert list(ticks((-0.3, 0.31), 5).values()) == ["−0.2", "0", "0.2"]
    assert list(ticks((0, 2e30), 4).values()) == ["0", "5e29", "1e30", "1.5e30", "2e30"]


@settings(derandomize=True, deadline=None)
@given(st.floats(-1e300, 1e300), st.floats(-1e300, 1e300))
def test_a_tick_says_its_value(low, high):
    assume(high - low > max(abs(low) * 1e-13, 1e-300))
    found = ticks((low, high), 10)
    assert 3 <= len(found) <= 11
    assert all(low <= value <= high and float(label.replace("−", "-")) == value for value, label in found.items())
