"""Times the planner beside its peers. docs/performance.md gives the method and the current figures."""
