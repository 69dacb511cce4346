"""A study, from its file to its table."""

from pathlib import Path

from latentia.core.reporter import Reporter
from latentia.studies.grid.config import read_study
from latentia.studies.grid.output import Outputs
from latentia.studies.grid.runs import Runner
from latentia.studies.grid.summary import Summary, summarise


def conduct_study(
    file: Path, out: Path, reporter: Reporter, setting: str | None = None, root: Path | None = None
) -> Summary:
    """Train and score whatever is missing in `out`, then write the results there.

    Args:
        root: The folder that the study's paths start from; by default the file's own.
    """
    name, study = read_study(file, setting)
    outputs = Outputs(out, name)
    runner = Runner(study, root or file.parent, out, reporter)
    trials = runner.trials()
    results = runner.results(trials)
    summary = summarise(study, trials, results)
    outputs.write(summary, dict(zip(study.variants, results, strict=False)))
    reporter.note(f"Wrote {outputs.table}, with its JSON and pictures beside it")
    return summary
