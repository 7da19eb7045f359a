"""A rubric enforced before each call."""

from trajrules.guard.decision import Decision
from trajrules.guard.policy import Moment
from trajrules.guard.replaying import replay
from trajrules.guard.session import Guard

__all__ = ["Decision", "Guard", "Moment", "replay"]
