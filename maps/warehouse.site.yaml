# A site for warehouse.yaml. docs/sites.md describes the format.
format: octile-site/1
stations:
  dock: {x: 2.0, y: 2.0, yaw: 3.1416, approach: 0.8}
  charger: {x: 2.0, y: 18.0, yaw: 3.1416}
  packing: {x: 38.2, y: 12.5}
  A1: {x: 13.0, y: 4.5, yaw: 0.0}
  A2: {x: 19.0, y: 7.7, yaw: 3.1416}
  A5: {x: 16.0, y: 17.3}
  B1: {x: 33.0, y: 4.5, yaw: 0.0}
  B4: {x: 27.0, y: 14.1}
  B6: {x: 31.0, y: 20.5}
zones:
- {name: aisle A1, polygon: [[10, 3.5], [22, 3.5], [22, 5.5], [10, 5.5]], direction: 0}
- {name: aisle A2, polygon: [[10, 6.7], [22, 6.7], [22, 8.7], [10, 8.7]], direction: 3.1416}
- {name: aisle B1, polygon: [[24.5, 3.5], [36.5, 3.5], [36.5, 5.5], [24.5, 5.5]], direction: 0}
- {name: aisle B2, polygon: [[24.5, 6.7], [36.5, 6.7], [36.5, 8.7], [24.5, 8.7]], direction: 3.1416}
- {name: crossing, polygon: [[22, 10], [24.5, 10], [24.5, 15], [22, 15]], max_speed: 0.3}
- {name: walkway, polygon: [[5.2, 20], [7, 20], [7, 24.8], [5.2, 24.8]], cost: 60}
- {name: dock leveller, polygon: [[0.2, 7], [2.5, 7], [2.5, 9.5], [0.2, 9.5]], keepout: true}
