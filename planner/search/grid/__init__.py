"""The grid search, which serves A*, cost fields, landmarks and Hybrid-A*'s heuristic."""
