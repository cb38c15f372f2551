"""Train and test fold by fold, for one setting or for several on the same folds."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import count, product
from typing import Any, NamedTuple

from recognizer import corpora
from recognizer.errors import ParameterError
from recognizer.evaluation.outcomes import Answer, Outcome, outcomes_of, size_ranges, word_sizes
from recognizer.evaluation.report import Comparison, Report
from recognizer.features.encoders.checkpoints import whisper_weights
from recognizer.features.settings import FrontEnd
from recognizer.parallel import Progress, no_progress, open_workers
from recognizer.training.dataset import Dataset, read_dataset
from recognizer.training.fitting import fit
from recognizer.training.recipe import Recipe
from recognizer.training.selection import select
from recognizer.wording import counted, some

Features = FrontEnd | str | os.PathLike[str]


class Setting(NamedTuple):
    name: str
    recipe: Recipe
    front_end: FrontEnd


def _choices(given: Any, name: str) -> list:
    values = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if not values:
        raise ParameterError(f"{name} must hold at least one choice")
    return values


def _settings(seed: int, **options: Any) -> list[Setting]:
    """Return every combination once, so that a wrong value is refused before any work."""
    choices = (_choices(given, name) for name, given in options.items())
    settings: list[Setting] = []
    for chosen, states, mixtures, mmi, encoder, features in product(*choices):
        recipe = Recipe.named(
            chosen, states=states, mixtures=mixtures, mmi=mmi, encoder=encoder, seed=seed
        )
        front_end = recipe.front_end(features)
        if any((recipe, front_end) == other[1:] for other in settings):
            continue
        sizes = {"states": recipe.states, "mixtures": recipe.mixtures}
        parts = [recipe.name, *(f"{key} {value}" for key, value in sizes.items() if value)]
        if mmi is not None:
            parts.append("MMI" if mmi else "no MMI")
        if encoder is not None:
            parts.append(f"encoder {encoder}")
        if features != "default":
            parts.append(f"features {'custom' if isinstance(features, FrontEnd) else features}")
        name = ", ".join(parts)
        if any(name == other.name for other in settings):
            name += f" (setting {len(settings) + 1})"
        settings.append(Setting(name, recipe, front_end))
    return settings


def _test_folds(
    dataset: Dataset,
    corpus: corpora.Corpus,
    tests: Sequence[Sequence[int]],
    setting: Setting,
    on_fold: Callable[[], None],
) -> Report:
    """Train without each fold in turn, and test on it."""
    # Unusable takes are tested, but a word that has no others must not stop a fold's training.
    usable = {take for take in range(len(corpus.utterances)) if not dataset.problem(take)}
    outcomes: dict[int, Outcome] = {}
    notes, sizes = [], []
    thresholds: list[float] = []
    for number, test in enumerate(tests, 1):
        named = replace(corpus, name=f"{corpus.name} without fold {number}", empty_words=())
        model = fit(select(dataset, named, sorted(usable.difference(test))), setting.recipe)
        clips = [corpus.utterances[take] for take in test]
        answers = map(Answer.of, dataset.recognize(model, test))
        tested = outcomes_of(model, clips, answers, dataset.fingerprints[list(test)], number)
        outcomes.update(zip(test, tested, strict=True))
        notes += model.training["notes"]
        sizes += word_sizes(model)
        thresholds += map(model.decision.threshold_for, model.words)
        on_fold()
    return Report(
        [outcomes[take] for take in sorted(outcomes)],
        corpus.name,
        setting.name,
        tuple(notes),
        read=corpus.summary(dataset.rates.tolist()),
        sizes=size_ranges(sizes),
        thresholds=tuple(thresholds),
    )


def _describe_folds(
    corpus: corpora.Corpus, folds: corpora.Folds, asked: int
) -> tuple[list[str], tuple[str, ...]]:
    """Return notes and cautions."""
    notes, made = list(corpus.notes), len(folds.tests)
    if made < asked:
        units = "speakers" if folds.by_speaker else "clips"
        notes.append(f"using {made} folds, not {asked}: there are only {made} {units}")
    if corpus.empty_words:
        notes.append(f"left out word folders with no audio: {some(corpus.empty_words)}")
    unnamed = sum(clip.is_word and not clip.speaker for clip in corpus.utterances)
    if folds.by_speaker:
        caution = f"no speaker is named for {counted(unnamed, 'clip')}, which may be in any fold"
        return notes, (caution,) * bool(unnamed)
    cause = "not every clip names its speaker" if unnamed else "there is only one speaker"
    return notes, (f"speakers could not be kept apart: {cause}, so expect less from new speakers",)


def crossval(
    corpus: corpora.CorpusSource,
    folds: int = 5,
    *,
    recipe: str | Recipe | Iterable[str | Recipe] = "accurate",
    states: int | Iterable[int | None] | None = None,
    mixtures: int | Iterable[int | None] | None = None,
    mmi: bool | Iterable[bool | None] | None = None,
    encoder: str | os.PathLike[str] | Iterable[str | os.PathLike[str] | None] | None = None,
    features: Features | Iterable[Features] = "default",
    seed: int = 0,
    split: str | None = None,
    pattern: str | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress = no_progress,
) -> Comparison:
    """Test every clip once, on a model trained without its speaker where speakers are known.

    Give lists for ``recipe``, ``states``, ``mixtures``, ``mmi``, ``encoder`` or ``features`` to
    compare every combination on the same folds. Audio is read once for each front end.
    """
    settings = _settings(
        seed,
        recipe=recipe,
        states=states,
        mixtures=mixtures,
        mmi=mmi,
        encoder=encoder,
        features=features,
    )
    listed = corpora.load(corpus, split, purpose="all", pattern=pattern)
    dealt = corpora.folds(listed.utterances, folds, seed)
    notes, cautions = _describe_folds(listed, dealt, folds)
    for whisper in dict.fromkeys(own.recipe.encoder for own in settings if own.recipe.has_whisper):
        whisper_weights(whisper)  # Fail before the corpus is read.
    sharing, found, done = defaultdict(list), {}, count(1)
    for setting in settings:
        sharing[setting.front_end].append(setting)

    def on_fold() -> None:
        progress("Training folds", next(done), len(settings) * len(dealt.tests))

    with open_workers(jobs, scheduler) as workers:
        for front_end, own in sharing.items():
            dataset = read_dataset(listed.utterances, front_end, workers, progress)
            for setting in own:
                report = _test_folds(dataset, listed, dealt.tests, setting, on_fold)
                said = tuple(dict.fromkeys([*notes, *report.notes]))
                found[setting.name] = replace(report, notes=said, cautions=cautions)
            del dataset  # Free these features before the next are made.
    return Comparison.of([found[setting.name] for setting in settings], dealt.by_speaker)
