"""The penguins, in pandas."""

import numpy as np
import pandas as pd
import reference
from reference import complete, penguins

from grader import AnyOrder, Problem, Variable

# fmt: off
COLUMNS = list(complete.columns)
rows = Variable("complete", points=3, title="The penguins that have both measurements")
rows.mistake("any_gap_drops_the_row", answer=lambda: penguins.dropna()[COLUMNS],
    hint="You also drop penguins whose sex is unknown. Drop a row only if one of the three columns is missing.")
rows.mistake("gaps_kept", answer=lambda: penguins[COLUMNS],
    hint="The rows with missing values are still there. "
         "Note that dropna returns a new table, and does not change the old one.")
rows.mistake("renumbered", result=lambda right: right.reset_index(drop=True),
    hint="The rows have been numbered again from 0. Keep the index that they have in penguins.")
rows.mistake("all_columns", answer=lambda: penguins.dropna(subset=COLUMNS),
    hint="The rows are right. Keep only the three columns.")


means = Variable("species_means", points=3, judge=AnyOrder(), title="The mean measurements of each species")
means.mistake("medians", answer=lambda: complete.groupby("species").median(),
    hint="These are the medians. The problem asks for the means.")
means.mistake("species_as_columns", result=lambda right: right.T,
    hint="Each species should be a row, and each measurement a column.")
means.mistake("species_in_a_column", result=lambda right: right.reset_index(),
    hint="The species are in a column. They should be the index, so do not use reset_index() or as_index=False.")
means.mistake("fewer_penguins", answer=lambda: penguins.dropna()[COLUMNS].groupby("species").mean(),
    hint="These means leave out the penguins whose sex is unknown. Start from complete.")
means.mistake("rounded", result=lambda right: right.round(2), hint="Your means are rounded. Keep all their digits.")

FLIPPERS = complete["flipper_length_mm"].to_numpy()
bootstrap = Variable("bootstrap_means", title="Bootstrap means of the flipper length")
HOW_TO_RESAMPLE = (
    "Each mean should come from one new resample. Draw it from all the flipper lengths together, with replacement, "
    "and give it as many rows as `complete`."
)


def assert_bootstraps(bootstrap_means, lengths):
    """Check the means against what resampling gives. Each bound is seven standard errors, beyond chance."""
    values, error = np.asarray(bootstrap_means, float), lengths.std() / np.sqrt(len(lengths))
    totals = values * len(lengths)  # whole numbers, because the lengths are whole millimetres
    assert values.shape == (1000,), f"It should hold 1000 numbers, but it has shape {values.shape}"
    assert values.std() > 1e-6, dict(message="All the means are equal",
        hint="Draw a new resample for each mean, with replacement, and do not use the same seed for each.")
    assert abs(values.mean() - lengths.mean()) < 7 * error / np.sqrt(1000), dict(
        message="They are not centred on the mean flipper length", hint=HOW_TO_RESAMPLE)
    spread = values.std() / error - 1
    assert abs(spread) < 7 / np.sqrt(2000), dict(
        message=f"They vary {'more' if spread > 0 else 'less'} than bootstrap means do", hint=HOW_TO_RESAMPLE)
    assert np.abs(totals - totals.round()).max() < 0.05, dict(message="They cannot be exact means of resamples",
        hint="Each resample must have as many rows as `complete`. Do not round the means.")
    assert len(np.unique(totals.round())) > 400, dict(message="Too many of the means are equal",
        hint="Draw a new resample for each mean.")


@bootstrap.property(public=True)
def from_your_table(bootstrap_means, complete):
    """They could be bootstrap means of your own `complete`."""
    assert_bootstraps(bootstrap_means, np.asarray(complete["flipper_length_mm"].dropna(), float))


@bootstrap.property(points=2)
def resampled(bootstrap_means):
    """They are 1000 means of resamples as large as `complete`, with the right centre and spread."""
    assert_bootstraps(bootstrap_means, FLIPPERS)


def resamples(size, replace=True):
    rng = np.random.default_rng(0)
    return np.array([rng.choice(FLIPPERS, size, replace).mean() for _ in range(1000)])


bootstrap.mistake("without_replacement", answer=lambda: resamples(len(FLIPPERS), replace=False),
    hint="Every one of your means equals the mean of all the lengths. Do you draw without replacement? "
         "Then each resample has the same penguins in another order.")

table = Problem(reference.cluster_table, AnyOrder())
table.example("Six penguins in two clusters.", labels=np.array([0, 1, 0, 1, 1, 0]),
    frame=pd.DataFrame({"species": ["Gentoo", "Adelie", "Gentoo", "Adelie", "Gentoo", "Chinstrap"]}))
table.example("An index with gaps, and labels that skip a number.", labels=np.array([2, 0, 2, 0, 2]),
    frame=pd.DataFrame({"species": ["Adelie"] * 3 + ["Gentoo"] * 2, "mass": 4.2}, index=[4, 0, 7, 1, 2]))


def clustered(rng, clusters, empty=False):
    """Every species is in every cluster, unless the first cluster is to be `empty` of Gentoos."""
    frame = complete.groupby("species").sample(20, random_state=rng).sample(frac=1, random_state=rng)
    place = frame.groupby("species").cumcount().to_numpy()
    labels = np.where(place < len(clusters), np.resize(clusters, 20)[place], rng.choice(clusters, 60))
    labels[(frame["species"] == "Gentoo").to_numpy() & (labels == clusters[0]) & empty] = clusters[1]
    return dict(frame=frame, labels=labels)


def renumbered(given):
    return given | dict(frame=given["frame"].reset_index(drop=True))


table.case("counts", "Counts each species in each cluster.", lambda rng: renumbered(clustered(rng, [0, 1, 2])), points=1)
table.case("empty_cells", "Counts 0 where a cluster has none of a species, and takes labels that skip numbers.",
    lambda rng: renumbered(clustered(rng, [0, 2, 3, 7], empty=True)), points=1)
table.case("any_index", "Pairs rows with labels by position, whatever the index.",
    lambda rng: clustered(rng, [0, 1]), points=1)

table.mistake("clusters_as_rows", result=lambda right: right.T,
    hint="Each species should be a row, and each label a column.")
table.mistake("nan_for_zero", result=lambda right: right.where(right > 0),
    hint="Your table has NaN where a cluster has no penguin of a species. That count should be 0.")
table.mistake("aligned_by_index", answer=lambda frame, labels: pd.crosstab(frame["species"], pd.Series(labels)),
    hint="Your labels are matched to the rows by index, as pandas does with two Series. "
         "The frame's index is not 0, 1, 2, ..., so match them by position.")
table.mistake("shares", result=lambda right: right.div(right.sum(axis=1), axis=0),
    hint="These are fractions of each species. The problem asks for counts.")
table.mistake("with_totals", answer=lambda frame, labels: pd.crosstab(frame["species"], labels, margins=True),
    hint="Leave out the row and the column of totals.")
