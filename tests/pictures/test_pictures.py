"""What is drawn is read back from the figure, and compared with SciPy."""

import subprocess
import sys

import numpy as np
import pytest
from gallery_access import build
from scipy import stats

from conjsym.pictures import diagram, plot

pytest.importorskip("matplotlib")


def module(spec):
    return build.derived(spec).load()


def curve(axes, label):
    return next(line for line in axes.lines if line.get_label() == label).get_data()


def titles(figure):
    return [axes.get_title() for axes in figure.axes]


def test_one_parameter():
    figure = plot(module("poisson(x | lam)").Prior(shape=2, rate=1), x=[3, 5, 2])
    densities, course, predictive = figure.axes
    posterior = stats.gamma(12, scale=1 / 4)
    for label, law in (("prior", stats.gamma(2)), ("3 observations", posterior)):
        points, heights = curve(densities, label)
        np.testing.assert_allclose(heights, law.pdf(points))
    shaded = densities.collections[0].get_paths()[0].vertices[:, 0]
    assert (shaded.min(), shaded.max()) == pytest.approx(posterior.interval(0.95))
    medians = stats.gamma([2, 5, 10, 12], scale=1 / np.arange(1, 5)).median()
    np.testing.assert_allclose(curve(course, "median"), [[0, 1, 2, 3], medians])
    points, heights = curve(predictive, "predictive")
    np.testing.assert_allclose(heights, stats.nbinom.pmf(points, 12, 4 / 5))
    assert figure._repr_png_().startswith(b"\x89PNG")


def test_contours_hold_the_mass_that_they_claim():
    prior = module("normal(x | mu, sigma)").Prior(loc=0, count=20, shape=15, scale=12)
    axes = next(a for a in plot(prior).axes if "regions" in a.get_title())
    rng = np.random.default_rng(0)
    sigma = np.sqrt(12 / rng.gamma(15, size=20_000))
    draws = np.column_stack([rng.normal(0, sigma / np.sqrt(20)), sigma])
    inside = [path.contains_points(draws).mean() for path in axes.collections[0].get_paths()]
    assert inside == pytest.approx([0.95, 0.8, 0.5], abs=0.03)


def test_censored_rows_get_a_survival_curve():
    prior = module("exponential(t | lam); event d").Prior(shape=2, rate=3)
    t, d = np.array([1, 2, 2, 3, 5, 8.0]), np.array([1, 0, 1, 1, 0, 1])
    axes = plot(prior, t=t, d=d).axes[-1]
    points, heights = curve(axes, "observations (Kaplan-Meier)")
    expected = stats.ecdf(stats.CensoredData.right_censored(t, d == 0)).sf
    np.testing.assert_allclose(heights, expected.evaluate(points))
    points, heights = curve(axes, "predictive")
    np.testing.assert_allclose(heights, stats.lomax.sf(points, 2 + 4, scale=3 + 21))


def test_weights_count_in_the_histogram():
    prior = module("bernoulli(x | theta)").Prior(a=1, b=1)
    axes = plot(prior, x=[0, 1], weights=[3, 1]).axes[-1]
    assert [bar.get_height() for bar in axes.patches] == [0.75, 0.25]


@pytest.mark.parametrize(
    ("spec", "rows", "panels", "last"),
    [
        ("binomial(k | N, theta)", {"k": [1, 4, 2], "N": 9}, 3, "The next observation"),
        (
            "poisson(x | lam*t); covariate t",
            {"x": [1, 4], "t": [1, 2]},
            3,
            "Observations and their predictives",
        ),
        ("p(x | N) = 1/N; x in 1..N; N in 1..", {"x": [4, 9, 7]}, 3, "The next observation"),
        ("poisson(x | lam); x >= 1", {"x": [1, 3]}, 3, "The next observation"),
        ("uniform(x | a, b)", {"x": [1, 3, 2, 2.5]}, 6, "The next observation"),
        (
            "exponential(x | lambda); let größe = 1/lambda",
            {"x": [1, 2]},
            5,
            "As observations arrive",
        ),
        (
            "L(t | lam) = lam*exp(-lam*t); t > 0; lam > 0",
            {"t": [1, 2]},
            2,
            "As observations arrive",
        ),
        ("poisson(x | lam)", {"x": 3}, 3, "The next observation"),
    ],
)
def test_any_prior_is_drawn(spec, rows, panels, last):
    figure = plot(module(spec).Prior.from_observations(**rows), **rows)
    assert (len(figure.axes), titles(figure)[-1]) == (panels, last)
    assert figure._repr_png_()


def test_no_rows_draw_the_prior_alone():
    prior = module("poisson(x | lam)").Prior(shape=2, rate=1)
    assert len(plot(prior).axes) == len(plot(prior, x=[]).axes) == 1


def test_what_cannot_be_drawn_is_refused():
    counts = module("poisson(x | lam)")
    with pytest.raises(ValueError, match="not a batch"):
        plot(counts.Prior(shape=[1, 2], rate=1))
    with pytest.raises(ValueError, match="row 1 is impossible"):
        plot(counts.Prior(shape=1, rate=1), x=[1, -1])
    for other in (build.derived("poisson(x | lam)"), counts.Prior):
        with pytest.raises(TypeError, match="takes a generated Prior"):
            plot(other)


@pytest.mark.parametrize("spec", ["poisson(x | lam)", "cauchy(x | mu, 1)"])
def test_the_diagram_has_a_box_for_each_step_and_an_arrow_for_each_reason(spec):
    sections = build.derived(spec).document(steps=True).sections
    (axes,) = diagram(build.derived(spec)).axes
    boxes = {" ".join(text.get_text().split()) for text in axes.texts}
    assert boxes == {f"{i}. {section.title}" for i, section in enumerate(sections, 1)}
    assert len(axes.patches) - len(boxes) == sum(len(section.rests_on) for section in sections)


def test_without_matplotlib_the_message_says_what_to_install():
    code = "import sys; sys.modules['matplotlib'] = None; from conjsym.pictures import *; plot(0)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "pictures need matplotlib: install conjsym with its `all` extra" in done.stderr


def test_a_vector_gets_each_entrys_interval():
    prior = module("categorical(x | theta)").Prior(concentration=[2, 3, 4])
    axes = plot(prior, x=[0, 0, 2, 1, 0]).axes[0]
    for lines, alpha in zip(axes.collections, np.array([[2, 3, 4], [5, 4, 5]]), strict=True):
        expected = stats.beta(alpha, alpha.sum() - alpha).interval(0.95)
        np.testing.assert_allclose(np.array(lines.get_segments())[..., 0].T, expected, atol=0.02)


def test_a_point_mass_is_drawn_with_its_probability():
    spec = "normal(x | mu, 1); p(mu) = 0.5*[mu == 0] + 0.5*normal(mu | 0, 2)"
    figure = plot(module(spec).Prior(), x=[1.5])
    spike, slab = stats.norm.pdf(1.5, 0, [1, np.sqrt(5)])
    assert (
        f"chance {spike / (spike + slab):.2g} at 0" in figure.axes[0].get_legend_handles_labels()[1]
    )
