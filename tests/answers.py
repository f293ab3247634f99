"""For tests whose queries need not all have a plan. They name the failures that they allow, and count the plans."""

from collections import Counter

from planner import PlanningError

BLOCKED = "start_blocked", "goal_blocked", "unreachable"


class Answers:
    """Counts plans, and the failures with these reasons or causes. Any other failure is raised."""

    def __init__(self, *allowed):
        self._allowed, self.plans, self.failures = allowed, 0, Counter()

    def to(self, ask, *query, **options):
        """What `ask` returns, or None if it fails in an allowed way."""
        try:
            answer = ask(*query, **options)
        except PlanningError as error:
            kind = "too_fast" if error.reason == "start_blocked" and error.cause == "too_fast" else error.reason
            if kind not in self._allowed:
                raise
            self.failures[kind] += 1
            return None
        self.plans += 1
        return answer

    def assert_plans(self, least):
        assert self.plans >= least, f"only {self.plans} plans, beside {dict(self.failures)}"
