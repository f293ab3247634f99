# A round robot that turns on the spot, such as a TurtleBot. It plans with A*.
robot:
  radius: 0.18
  padding: 0.02
costmap:
  inflation_radius: 0.6
