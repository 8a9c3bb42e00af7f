"""Text as a short vector, with no download: TF-IDF on runs of letters, then latent semantic analysis."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from scipy.sparse import csc_array, csr_array

from app.engine.arrays import Floats
from app.engine.rule.fitted.learned.axes import principal_axes, unit

MOST_LETTERS, LONGEST_WORD, MOST_RUNS, DIMENSIONS = 3000, 40, 12_000, 96
# Scripts that put no spaces between words are cut into pairs of characters.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}"
_WORD = rf"[{_UNSPACED}]{{1,2}}|[\w--[{_UNSPACED}]]{{1,{LONGEST_WORD}}}|[?!\p{{Sc}}\p{{So}}]"


@dataclass(frozen=True, eq=False)
class Words:
    runs: tuple[str, ...]
    rarity: Floats  # [run]
    axes: Floats  # [run, dimension]

    @classmethod
    def of(cls, texts: Sequence[str]) -> Words:
        counts, runs = _count_runs(texts)
        seen_in = np.diff(counts.indptr)
        kept = np.argsort(-seen_in, kind="stable")[: min(MOST_RUNS, np.count_nonzero(seen_in > 1))]
        rarity = 1 + np.log((1 + len(texts)) / (1 + seen_in[kept]))
        weighed = csr_array(_weigh(csc_array(counts[:, kept]), rarity))
        weighed.data /= np.repeat(np.sqrt(weighed.power(2).sum(axis=1)), np.diff(weighed.indptr))
        return cls(tuple(runs.gather(kept)), rarity, principal_axes(weighed, DIMENSIONS)[1].astype(np.float16))

    def __call__(self, texts: Sequence[str]) -> Floats:
        """Sums go run by run, so a text's vector does not depend on the texts beside it."""
        return unit(_weigh(_count_runs(texts, self._known)[0], self.rarity) @ self._axes)

    @cached_property
    def _known(self) -> pl.Enum:
        return pl.Enum(self.runs)

    @cached_property
    def _axes(self) -> Floats:
        return self.axes.astype(np.float32)


def _count_runs(texts: Sequence[str], known: pl.Enum | None = None) -> tuple[csc_array, pl.Series]:
    """[text, run], and the runs: those that are known, or all. Each distinct word is cut up only once."""
    cut = pl.Series(texts, dtype=pl.String).str.slice(0, MOST_LETTERS)
    if (cut.str.len_bytes() != cut.str.len_chars()).any():  # ASCII is normal already
        cut = cut.str.normalize("NFKC")
    in_texts, words = _tally(cut.str.to_lowercase().str.extract_all(_WORD))
    padded, start = pl.col("padded"), pl.col("start")
    starts = pl.LazyFrame({"padded": " " + words + " "}).with_row_index("word")
    starts = starts.with_columns(start=pl.int_ranges(padded.str.len_chars() - 2)).explode("start")
    runs = pl.concat(
        starts.filter(start + length <= padded.str.len_chars()).select("word", run=padded.str.slice(start, length))
        for length in (3, 4, 5)
    ).collect()
    known = pl.Enum(runs["run"].unique().sort()) if known is None else known
    runs = runs.with_columns(pl.col("run").cast(known, strict=False).to_physical()).drop_nulls()
    places = runs["run"].to_numpy(), runs["word"].to_numpy()
    in_words = csr_array((np.ones(runs.height, np.float32), places), shape=(len(known.categories), len(words)))
    return csc_array((in_words @ in_texts).T), known.categories


def _tally(lists: pl.Series) -> tuple[csr_array, pl.Series]:
    """[word, text], and the words."""
    members = lists.explode().drop_nulls()
    words = members.unique()
    texts = np.repeat(np.arange(len(lists)), lists.list.len().to_numpy())
    places = members.cast(pl.Enum(words)).to_physical().to_numpy(), texts
    return csr_array((np.ones(len(members), np.float32), places), shape=(len(words), len(lists))), words


def _weigh(counts: csc_array, rarity: Floats) -> csc_array:
    weights = (1 + np.log(counts.data)) * np.repeat(rarity.astype(np.float32), np.diff(counts.indptr))
    return csc_array((weights, counts.indices, counts.indptr), shape=counts.shape)
