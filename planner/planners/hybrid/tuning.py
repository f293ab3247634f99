"""The constants of the hybrid search. `docs/tuning.md` says what each was weighed against, and how to measure that.

A *scale* is the size of a manoeuvre, `Steering.scale`, and a *size* is the body's circumscribed radius. An expansion
is *idle* if it gets no nearer to its tree's target.
"""

from __future__ import annotations

from typing import NamedTuple


class Tuning(NamedTuple):
    # The trees.
    heuristic_weight: float = 1.15
    """The search heads straight down the grid's costs, and leaves small detours for smoothing to remove."""
    idle_before_accepting: int = 60
    """After this many, the best path found is taken."""
    idle_per_cell_before_second_tree: float = 2.0
    """A backward tree needs grid costs of its own, so it waits longer the farther the forward tree has to go."""
    analytic_scales: float = 3.0
    """Within this distance every node tries a curve to its target; farther off, proportionally fewer do."""
    join_scales: float = 2.0
    """A curve into the other tree aims this far along it, which leaves room to steer."""
    backward_target_scales: float = 6.0
    """The backward tree aims this far up the forward tree's best branch, so that its grid search stays small."""
    idle_before_revisit_penalty: int = 2000
    revisit_penalty: float = 1e-3
    """In steps, for each further idle expansion and each node already in a patch of floor. Where the grid leads to a
    gap that only the inscribed disc passes, this spreads the search out before it has tried every heading there."""
    confined_tree_turns: int = 16
    """A tree with a quarter of the other's coarse nodes gets this many turns for each of the other's."""
    idle_before_sliding_nearby: int = 10
    sliding_steps: float = 2.0
    """Slides are tried where the body cannot turn round. Once the search idles, also this far out from there."""

    # The attempts.
    tight_cells: float = 2.0
    doorway_cells: int = 8
    """The grid's path is tight if it has less than the first to spare, for longer than the body and the second."""
    stuck_detour: float = 2.0
    """A way round the place where the slimmest search failed may cost this many times the grid's path."""
    least_nodes: int = 3000
    nodes_per_size: int = 25
    """A limited attempt gets the first, and the second for each size of the grid's path."""
    idle_before_barrier_test: int = 200
    """A slimmed search that idles this long looks for a barrier, and again after each threefold of it."""
    nodes_worth_refining: int = 20_000
    """If a larger tree runs out of moves, finer bins wait until every other choice of the query has failed."""

    # The improvements.
    few_cusps: int = 4
    dear_cusp_scales: float = 20.0
    """A leg with more than the first is sought again, with each at the cost of the second."""
    nodes_per_cusp: int = 5000
    most_nodes_for_cusps: int = 200_000
    """That search gets the first for each cusp beyond the few, up to the second."""
    roomy_detour: float = 1.15
    """A leg with room to spare may be this many times as long as one without."""
    grazing_share: float = 0.2
    grazing_detour: float = 1.4
    """A leg with less than this share of the room is too close for a controller to follow, and is worth this much."""
    room_before_cusps: float = 0.5
    """A leg that can be pushed to this share of the room gains no change of gear for the rest of it."""
    roomy_work: int = 4
    roomy_least_nodes: int = 2000
    roomy_most_nodes: int = 50_000
    """There may be no roomy leg, so its search gets this many times the first leg's expansions, within these bounds."""
    roomy_least_sliding_nodes: int = 200
    """A holonomic robot's is shorter, since its leg can then be pushed off the walls."""
    most_reroutes: int = 6
    """How often narrow places are taken off the grid, to guide that search."""
    centred_share: float = 0.72
    gentle_radii: float = 1.6
    gentle_slimming: float = 0.8
    """A steered leg that has less than the first of the room that its gap allows is sought again, for a turning radius
    the second times as large and a body that is slimmer by the third, in cells."""


TUNING = Tuning()
