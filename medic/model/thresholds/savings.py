"""The thresholds of the rules for savings."""

from pydantic import Field

from medic.model.section import Section


class SavingsThresholds(Section):
    min_usd_a_month: float = Field(default=10, ge=0, allow_inf_nan=False)
    """Advice that could not save this much is left out. Findings and risks are always reported."""
    recurring_days: int = Field(default=3, ge=2, le=30)
    """A family of jobs is recurring if it started a run on this many of the last 30 days."""
    spot_risk_hours: float = Field(default=1, ge=0, allow_inf_nan=False)
    """A Spot run that is shorter than this loses too little to need checkpoints."""
    quiet_load: float = Field(default=0.2, gt=0, le=0.5)
    burst_share: float = Field(default=0.15, gt=0, le=0.5)
    """The largest share of a week's hours that bursts of requests may take."""
    burst_requests: int = Field(default=1000, ge=1)
    """The fewest requests in an average hour of a burst. Fewer suggest people rather than a job."""
    steady_days: float = Field(default=30, ge=7, le=365)
    """How long an endpoint must have existed before the bot suggests a commitment."""
