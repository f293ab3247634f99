# A small car-like robot, measured from the middle of its rear axle. It plans with Hybrid-A*.
robot:
  footprint: [[0.65, 0.22], [0.65, -0.22], [-0.15, -0.22], [-0.15, 0.22]]
  padding: 0.02
  min_turning_radius: 0.8
  reverse: true
costmap:
  inflation_radius: 0.8
