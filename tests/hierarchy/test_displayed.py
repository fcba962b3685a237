"""Every displayed conditional and integral is evaluated, and held against the joint density."""

import numpy as np
import pytest
from common import derive
from plate_blackboard import PlateBlackboard, lines_of
from programs import PROGRAMS, two_states
from scipy import integrate

each_program = pytest.mark.parametrize("name", PROGRAMS)


def sections_of(document, start):
    return [s for s in document.sections if s.title.startswith(start)]


@each_program
@pytest.mark.parametrize("steps", [False, True])
def test_each_displayed_conditional_is_proportional_to_the_joint_density(name, steps):
    derivation, (data, here, there) = derive(PROGRAMS[name].spec), two_states(name)
    document, network, checked = derivation.document(steps), derivation.hierarchy.network, set()
    for section in sections_of(document, ("The full conditional of", "Full conditionals")):
        lines = [line for line in lines_of(section) if line.sign != ":="]
        names = (
            section.title.split()[-1:] * len(lines) if steps else derivation.hierarchy.conditionals
        )
        for line, unknown in zip(lines, map(network.unknowns.get, names), strict=True):
            gaps = []
            for state in (here, here | {unknown.name: there[unknown.name]}):
                board = PlateBlackboard(document, derivation.hierarchy, data | state)
                shown = (
                    board.log_density(line, unknown.member, at)
                    for at in board.members(unknown.plate)
                )
                with np.errstate(divide="ignore"):
                    gaps.append((sum(shown), PROGRAMS[name].scored(data, state).score[0]))
            found, expected = np.subtract(gaps[1], gaps[0])
            assert found == pytest.approx(expected, abs=1e-8), line
            checked.add(unknown.name)
    assert checked == here.keys()


@pytest.mark.parametrize(
    "name", ["pumps", "surgical", "change_point", "maxima", "cut_prior", "overdispersed"]
)
def test_each_displayed_integral_is_right(name):
    derivation, (data, here, _) = derive(PROGRAMS[name].spec), two_states(name)
    document = derivation.document(steps=True)
    board = PlateBlackboard(document, derivation.hierarchy, data | here)
    lines = [line for s in sections_of(document, "Integrating") for line in lines_of(s)]
    claims = [line.sides for line in lines if line.sign == "="]
    assert claims
    for integral, value in claims:
        kernel, variable, low, high, _ = integral.args
        at = dict.fromkeys(derivation.hierarchy.network.plates, 1)
        found = integrate.quad(
            lambda x, kernel=kernel, name=variable.name, at=at: board(kernel, at | {name: x}),
            board(low, at),
            board(high, at),
        )
        assert found[0] == pytest.approx(board(value, at), rel=1e-6)


@pytest.mark.parametrize(
    "name", ["pumps", "surgical", "eyes", "change_point", "shares", "zero_inflated"]
)
def test_what_is_left_is_the_joint_density_over_the_laws_that_were_integrated(name):
    derivation, (data, *states) = derive(PROGRAMS[name].spec), two_states(name)
    document, gaps = derivation.document(), []
    [line] = [each for each in lines_of(document.sections[-1]) if each.sign == "propto"]
    for state in states:
        left = PROGRAMS[name].scored(data, state).score[0]
        for unknown in derivation.to_dict()["integrated_out"]:
            rest = {other: value for other, value in state.items() if other != unknown}
            left -= np.sum(
                derivation.load().conditional(unknown, **data, **rest).logpdf(state[unknown])
            )
        board = PlateBlackboard(document, derivation.hierarchy, data | state)
        gaps.append(left - board.log_density(line, None, {}))
    assert gaps[0] == pytest.approx(gaps[1], abs=1e-8)
