# A carrier on mecanum wheels, 0.8 by 0.5 m. It slides for short moves, and wherever it has no room to turn.
robot:
  footprint: [[0.4, 0.25], [0.4, -0.25], [-0.4, -0.25], [-0.4, 0.25]]
  padding: 0.02
  holonomic: true
costmap:
  inflation_radius: 0.8
