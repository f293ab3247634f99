# A rectangular differential-drive cart, 0.8 by 0.5 m, with its axle behind the middle. It plans with Hybrid-A*.
robot:
  footprint: [[0.5, 0.25], [0.5, -0.25], [-0.3, -0.25], [-0.3, 0.25]]
  padding: 0.02
  reverse: true
costmap:
  inflation_radius: 0.8
