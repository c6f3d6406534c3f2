"""What a stage can do with the events that `select` left."""

from hepsift.analysis.stages.job import Job
from hepsift.errors import HepsiftError


def stored_in_all(job: Job, samples: list[str], variables: list[str]) -> list[str]:
    """A sample lacks those of the scan's own variables that its branches cannot give."""
    behind = [stored for name in samples for stored in job.config.stored_behind(name)]
    stored = [job.records[f"select:{name}"]["variables"] for name in behind]
    return [name for name in dict.fromkeys(variables) if all(name in names for names in stored)]


def selected_yield(job: Job, samples: list[str]) -> float:
    return sum(job.records[f"select:{name}"]["sample"]["yield"] for name in samples)


def signals_with_events(job: Job) -> list[str]:
    config = job.config
    return [
        name
        for name in config.processes("signal")
        if selected_yield(job, config.samples_of(name)) > 0
        and not unmet_yield(job, config.samples_of(name))
    ]


def unmet_yield(job: Job, samples: list[str]) -> str | None:
    """Leaving out a stated yield would overstate the reach, or understate it."""
    for name in samples:
        stated = job.config.settings.samples[name].normalise_to
        if stated and selected_yield(job, [name]) <= 0:
            return f"'{name}' is normalised to {stated:g} events, but has no selected yield"
    return None


def require_signal_and_background(job: Job, stage: str, samples: list[str]) -> None:
    """An empty signal stops nothing while another has events."""
    for role in "signal", "background":
        own = [name for name in job.config.samples(role) if name in samples]
        if not own:
            raise HepsiftError(f"{stage} needs a sample with `role: {role}`")
        if selected_yield(job, own) <= 0:
            raise HepsiftError(
                f"{stage} needs {role} events, but the cuts leave none in {', '.join(own)}. "
                "`hepsift select` shows the cut flow"
            )
    if problem := unmet_yield(
        job, [name for name in job.config.samples("background") if name in samples]
    ):
        raise HepsiftError(f"{stage} cannot run: {problem}")
