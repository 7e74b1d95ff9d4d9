"""Each update rule against arithmetic done by hand, with the random draws scripted. Positions are in [-1, 1]."""

import math

import numpy as np
import pytest

from forecaster.search.optimizers.cpo import CrestedPorcupine
from forecaster.search.optimizers.gjo import GoldenJackal
from forecaster.search.optimizers.gwo import GreyWolf
from forecaster.search.optimizers.ooa import Osprey
from forecaster.search.optimizers.pso import ParticleSwarm

POSITIONS = [[0.2, -0.4], [0.6, 0.0], [-0.2, 0.8], [-0.6, -0.2]]


class Script:
    """Stands in for a Generator: each call returns the next value, spread over the shape asked for."""

    def __init__(self, *draws):
        self.draws, self.ranges = iter(draws), []

    def random(self, size=()):
        return np.broadcast_to(next(self.draws), size)

    standard_normal = random

    def integers(self, high, size=None):
        self.ranges.append(high)
        return self.random(np.shape(high) if size is None else size)


def started(kind, scores=(1, 2, 3, 4), positions=POSITIONS, budget=16, **constants):
    optimizer = kind(2, len(positions), budget, 0, (np.array(positions) + 1) / 2, **constants)
    optimizer.ask()
    optimizer.tell(scores)
    return optimizer


def asked(optimizer, *draws):
    optimizer.rng = Script(*draws)
    return 2 * optimizer.ask() - 1


def test_leaders_are_the_best_ever_told_and_ties_go_to_the_earlier():
    wolves = started(GreyWolf, scores=[2, 1, 2, 2])
    newcomer = 2 * wolves.ask()[3] - 1
    wolves.tell([9, 9, 2, 0])
    assert wolves.leaders == pytest.approx(np.array([newcomer, POSITIONS[1], POSITIONS[0]]))


def test_gwo_update():
    wolves = started(GreyWolf)
    wolves.told = 8  # a = 2 * (1 - 4 / 16) = 1.5, so A = 0.75; C = 0.5
    first = np.mean([0.2 - 0.75 * 0.7, 0.6 - 0.75 * 0.9, -0.2 - 0.75 * 0.5])
    second = np.mean([-0.4 - 0.75 * 0.0, 0.0 - 0.75 * 0.2, 0.8 - 0.75 * 0.6])
    assert asked(wolves, 0.75, 0.25)[3] == pytest.approx([first, second])


@pytest.mark.parametrize("kind", [GreyWolf, GoldenJackal])
def test_wolves_and_jackals_move_even_to_a_worse_place(kind):
    pack = started(kind)
    points = pack.ask()
    pack.tell([9, 9, 9, 9])
    assert pack.positions == pytest.approx(2 * points - 1)


def test_gjo_takes_its_branch_per_coordinate():
    jackals = started(GoldenJackal)
    jackals.told = 8  # E = 1.125 * (2r - 1): -1.125 explores and 0.5625 closes in
    flight = 0.05 * 0.696575 * 2 / 4  # 8 ** (1 / 1.5) = 4
    explore = np.mean([leader + 1.125 * abs(leader + flight * 0.6) for leader in (0.2, 0.6)])
    close_in = np.mean([leader - 0.5625 * abs(flight * leader + 0.2) for leader in (-0.4, 0.0)])
    assert asked(jackals, [0, 0.75], 2, -8)[3] == pytest.approx([explore, close_in], abs=1e-6)


def test_ooa_hunts_then_takes_shrinking_steps():
    ospreys = started(Osprey, budget=40)
    points = asked(ospreys, [0, 0, 1, 2], [0, 1], [0.5, 0.25])  # fish, I - 1, R
    assert points[3] == pytest.approx([-0.6 + 0.5 * (-0.2 + 0.6), -0.2 + 0.25 * (0.8 + 2 * 0.2)])
    ospreys.tell([1, 5, 5, 0])  # only a strict improvement is kept
    kept = np.array([*POSITIONS[:3], points[3]])
    assert asked(ospreys, [0.6, 0.3]) == pytest.approx(kept + np.array([0.2, -0.4]))
    ospreys.tell([9] * 4)
    asked(ospreys, 0, 0, 0.5)
    ospreys.tell([9] * 4)
    assert asked(ospreys, [0.6, 0.3]) == pytest.approx(kept + np.array([0.1, -0.2]))


def test_ooa_picks_its_fish_among_strictly_better_members():
    ospreys = started(Osprey, scores=[3, 1, 3, 2])
    points = asked(ospreys, [1, 0, 0, 0], 0, 1.0)  # with I = 1 and R = 1 each lands on its fish
    assert ospreys.rng.ranges[0].tolist() == [2, 1, 2, 1]
    assert points == pytest.approx(np.array(POSITIONS)[[3, 1, 1, 1]])


def test_cpo_defences():
    porcupines = started(CrestedPorcupine)
    porcupines.told = 10  # q = 0.5
    # In order: lambda; a, b, c; the mask's R and r; delta; gamma; s; sight's z and r; sound's r; attack's R.
    porcupines.rng = Script(0.5, 1, 2, 0, [0.9, 0.1], 0.5, [1, 0], 0.25, 0.4, 0.3, 0.2, 0.7, [0.5, 0.1])
    sight, sound, odour, attack = porcupines.defences(4)[:, 3]  # x = (-0.6, -0.2), h = (0, -0.1), g = (0.2, -0.4)
    diffusion = math.exp(4 / 10)
    scent = 0.4 * (0.5 * math.sqrt(0.5)) * diffusion
    assert sight == pytest.approx([-0.6 + 0.3 * 0.08, -0.2 + 0.3 * 0.06])
    assert sound == pytest.approx([0.7 * -0.4, -0.2])
    assert odour == pytest.approx([0.6 + diffusion * -0.4 - 0.01 * scent, -0.2])
    assert attack == pytest.approx([0.2 + 0.6 * 0.8 - scent * 0.5 * 1.2, -0.4 + 0.6 * 0.6 + scent * 0.1 * 0.2])


def test_cpo_chooses_defences_by_their_shares_and_redraws_what_leaves_the_box():
    porcupines = started(CrestedPorcupine, scores=range(6), positions=[[0, 0]] * 6)
    porcupines.defences = lambda count: np.tile([[[0.1, 0]], [[0.2, 0]], [[0.3, 0]], [[0.4, 1.5]]], (1, count, 1))
    points = asked(porcupines, [0.24, 0.26, 0.49, 0.51, 0.89, 0.91], 0.25)
    assert points == pytest.approx(np.array([[0.1, 0], [0.2, 0], [0.2, 0], [0.3, 0], [0.3, 0], [0.4, -0.5]]))


def test_cpo_population_shrinks_in_cycles():
    porcupines = CrestedPorcupine(2, 20, 420, 0)
    sizes = []
    for porcupines.told in (20, 120, 219, 220, 419):
        sizes.append(porcupines.active())
    assert sizes == [20, 15, 10, 20, 10]


def test_cpo_keeps_ties_and_guards_failed_scores():
    porcupines = started(CrestedPorcupine, scores=[-1, 3, np.nan, 4])
    assert porcupines.diffusion() == pytest.approx(np.exp([1 / 8, 3 / 8, 1, 4 / 8]))
    porcupines.accept(np.zeros((2, 2)), np.array([0.0, 3.0]))
    assert porcupines.positions == pytest.approx(np.array([POSITIONS[0], [0, 0], *POSITIONS[2:]]))


def test_pso_update():
    swarm = started(ParticleSwarm)
    swarm.told = 8  # w = 0.9 - 0.5 * 4 / 8
    swarm.velocities[:] = [[0.3, 0.3], [0.1, -0.1], [-0.4, 0.4], [0, 0]]
    swarm.memories[1], swarm.memories[2] = [0.5, 0.3], [-0.2, 1.0]
    points = asked(swarm, 0.25, [[0.1, 0.1], [0.1, 0.1], [0.1, 0.0], [0.5, 0.5]])
    velocity = [0.065 - 0.05 - 0.08, -0.065 + 0.15 - 0.08]
    # The elite rests, the third particle hits the wall and stops there, and the fourth reaches the speed limit.
    assert points == pytest.approx(np.array([np.add([0.6, 0], velocity), [-0.38, 1], [-0.2, -0.4]]))
    assert swarm.velocities == pytest.approx(np.array([[0.3, 0.3], velocity, [-0.18, 0], [0.4, -0.2]]))
    swarm.tell([2, 9, 0])
    assert swarm.positions == pytest.approx(np.array([POSITIONS[0], *points]))
    assert swarm.memories == pytest.approx(np.array([POSITIONS[0], [0.5, 0.3], [-0.2, 1.0], points[2]]))


def test_pso_restarts_the_worst_of_a_collapsed_swarm():
    swarm = started(ParticleSwarm, scores=[2, 4, 1, 3], positions=[[0.08, 0.08], [-0.08, -0.08]] * 2)
    assert swarm.diversity() == pytest.approx(0.04)
    points = asked(swarm, 0, 0, [0.9, 0.2])
    assert points == pytest.approx(np.array([[0.08, 0.08], [0.8, -0.6], [-0.08, -0.08]]))
    swarm.tell([2, 50, 3])
    assert (swarm.memories[1].tolist(), swarm.memory_scores[1]) == (pytest.approx([0.8, -0.6]), 50)
    assert swarm.leader_scores[0] == 1
