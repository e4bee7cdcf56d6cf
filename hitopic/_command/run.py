"""`hitopic fit` and `hitopic update`."""

import json
import re
import warnings
from argparse import Namespace
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import make_pipeline

import hitopic
from hitopic._command import codes, edits, outputs, reading, say, summary, values
from hitopic._command import folder as files
from hitopic._command.embedding import FIRST_RECIPE, Recipe, embed
from hitopic._command.report import Report
from hitopic._command.rows import Rows, Settings
from hitopic._command.unit import Choice, choose_unit
from hitopic._compute.memo import remembering
from hitopic._compute.runtime import resolve_device
from hitopic._inputs.missing import is_placeholder
from hitopic._model.unwrap import unwrap
from hitopic._storage.json_files import read_json
from hitopic._text.shared_words import as_parts
from hitopic._validation import warn
from hitopic.edit._naming_llm import LanguageModel
from hitopic.tree._topic import printable

# With more texts, their weights in double precision would take as long as the fit.
_MANY_TEXTS = 20_000


@remembering()
def fit(given: Namespace) -> None:
    name = Path(given.files[0].resolve().name.removesuffix(".gz")).stem
    folder = given.out or Path(f"{name}-topics")
    options = {each.name: getattr(given, each.name) for each in fields(Settings) if each.name in given}
    if given.embed and Path(given.embed).is_dir():  # `update` may run in another folder.
        options["embed"] = str(Path(given.embed).resolve())
    if given.paragraphs and given.unit == "passage":
        raise ValueError(
            "--paragraphs counts paragraphs, and --unit passage counts texts. Pass only one of them."
        )
    if given.checked and not given.labels:
        raise ValueError("--checked corrects the shares of your codes, so it needs --labels.")
    device, namer = _device(given), _language_model(given)
    say(f"Reading {', '.join(map(str, given.files))}")
    rows, settings = reading.read_first(given.files, Settings(title="", **options))
    with files.opened(folder) as out:
        out.check_fit(given.files, rows.cells, embeds=bool(settings.embed))
        texts, (labels, checked) = _texts(rows, settings), codes.read(rows, settings)
        codes.check(labels, checked, settings)
        if labels:
            say(codes.describe(labels, rows, str(settings.labels)))
        unit, reason = _unit(settings, texts, labels, device)
        settings = replace(settings, unit=unit)
        chosen = f"Chose --unit {unit}, since {reason}." * bool(reason)
        estimator = hitopic.APHTM(given.topics, random_state=given.seed, device=device, verbose=1)
        model, step = make_pipeline(hitopic.TextVectorizer(), estimator), "aphtm__"
        if unit == "passage":
            model, step = hitopic.ByPassage(model), ""
        embeddings, recipe = _embed(model, texts, settings, device, None)
        say(f"Finding the topics of {(texts != '').sum():,} {settings.noun}")
        model.fit(
            texts, **{f"{step}embeddings": embeddings, f"{step}labels": labels and codes.as_labels(labels)}
        )
        _set_params(model, verbose=0)
        report = _write(out, Report(model, rows, embeddings, settings, checked), recipe, namer, given)
        lines = [*summary.topics(report), *summary.counts(report), chosen]
        out.commit()
    _print(lines, folder)


@remembering()
def update(given: Namespace) -> None:
    folder = given.folder
    # A run that was killed may have moved the settings aside, and opening the folder puts them back.
    if not any(folder.glob(f"*{files.SETTINGS}*")):
        raise ValueError(f"{folder} is not a folder that hitopic fit wrote: it has no {files.SETTINGS}.")
    given.edits += list(filter(edits.holds_edits, given.files))
    given.files = [path for path in given.files if path not in given.edits]
    if given.replace and not given.files:
        raise ValueError("--replace needs the FILE whose rows are to take the place of the folder's.")
    device, namer = _device(given), _language_model(given)
    with files.opened(folder) as out:
        # The model comes first, since it is the file that says when a folder is from a newer hitopic.
        model = hitopic.load(folder / files.MODEL)
        _set_params(model, device=device)
        settings, recipe = _read_settings(folder)
        settings = replace(
            settings,
            encoding=given.encoding or settings.encoding,
            date_order=given.date_order or settings.date_order,
            decimal=given.decimal or settings.decimal,
            missing=list(dict.fromkeys([*settings.missing, *given.missing])),
        )
        out.check_update(given.files, embeds=bool(settings.embed), keeps_rows=not given.replace)
        rows = Rows.load(folder / files.ROWS, settings)
        embeddings = np.load(folder / files.EMBEDDINGS) if settings.embed else None
        if given.missing and settings.outcome in rows.values:
            is_kept = values.without(rows.cells[settings.outcome], given.missing) != ""
            rows.values[settings.outcome] = rows.values[settings.outcome].where(is_kept)
        model, clashes = edits.apply_files(model, given.edits, _texts(rows, settings), embeddings)
        n_kept, last = (0, 0) if given.replace else (len(rows.cells), rows.last)
        if given.files:
            say(f"Reading {', '.join(map(str, given.files))}")
            rows = reading.read_more(given.files, settings, None if given.replace else rows)
        settings = reading.with_columns(settings, rows, given.checked, given.show)
        checked = codes.read(rows, settings)[1] if settings.checked else None
        if given.checked:
            codes.check(None, checked, settings)
        if settings.outcome in rows.values:
            values.check_codes(rows.values[settings.outcome], stops_in_doubt=False)
        if has_more := len(rows.cells) > n_kept:
            settings = replace(settings, n_earlier=last, new_topics=[])
        if embeddings is not None and has_more:
            added = _embed(model, rows.cells[settings.text].iloc[n_kept:], settings, device, recipe)[0]
            embeddings = np.concatenate([embeddings, added]) if n_kept else added
        # A new theme would be lost among all rows, and those that the tree has learned would count twice.
        is_new = rows.files.index > rows.n_learned
        if not given.files and not is_new.any():
            is_new = (rows.files == rows.files.iloc[-1]).to_numpy()
        if given.grow:
            model, grown = _grow(model, rows, is_new, embeddings, settings)
            settings = replace(settings, new_topics=[*settings.new_topics, *grown])
            # Rows that gave no topic are searched again with the next file, when their theme may be larger.
            rows = replace(rows, n_learned=rows.last) if grown else rows
        elif has_more:
            is_new = rows.files.index > last
        report = _write(out, Report(model, rows, embeddings, settings, checked), recipe, namer, given)
        news = summary.news(report, given.grow) if has_more or given.grow else []
        lines = [*news, *summary.topics(report, only_roots=bool(news)), *summary.counts(report)]
        lines += [] if given.grow else summary.advice(report, is_new)
        out.commit()
    _print(lines, folder)
    # These come last, where the tree does not push them off the screen.
    for line in clashes:
        say(line)


def _unit(settings: Settings, texts: pd.Series, labels: codes.Coded | None, device: str) -> Choice:
    """Return the unit, with a reason unless the user chose it."""
    if several := next((own for own in labels or () if own and len(own) > 1), None):
        if settings.unit == "text" or settings.paragraphs:
            raise ValueError(
                f"A row of {settings.labels!r} has several codes, {several!r:.80}, but a whole text has one "
                f"topic. Leave out {'--paragraphs' if settings.paragraphs else '--unit text'}."
            )
        return Choice("passage", "a text can have several codes" * (settings.unit == "auto"))
    if settings.unit != "auto" or settings.paragraphs:
        return Choice(settings.unit.replace("auto", "text"), "")
    return Choice("text", "no text has several codes") if labels else choose_unit(texts.tolist(), device)


def _grow(
    model: Any, rows: Rows, is_new: np.ndarray, embeddings: Any, settings: Settings
) -> tuple[Any, list[str]]:
    """Return the grown model, and the ids of its new leaves."""
    found, texts = unwrap(model), _texts(rows, settings)
    embeddings = None if embeddings is None else embeddings[is_new[found.passages(texts).rows]]
    texts = texts[is_new].mask(texts[is_new].map(is_placeholder).astype(bool), "")
    say(f"Looking for new themes in {(texts != '').sum():,} {settings.noun}")
    if (texts != "").any():
        model = hitopic.edit.grow(model, texts, embeddings=embeddings, random_state=settings.seed)
    old = set(found.topics.hierarchy.ids[-1])
    return model, [id for id in unwrap(model).topics.hierarchy.ids[-1] if id not in old]


def _texts(rows: Rows, settings: Settings) -> pd.Series:
    """Return the texts to learn words from. A word in many paragraphs of one row is still private."""
    texts = rows.cells[settings.text]
    return as_parts(texts) if settings.paragraphs else texts


def _device(given: Namespace) -> str:
    """Choose one device for the encoder and the model, so that a GPU is tried only once."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            device = resolve_device(given.device or "auto")
        except ValueError as error:
            cause = str(error).splitlines()[0] if error.__cause__ else "torch finds no CUDA device"
            raise ValueError(
                f"--device cuda cannot be used: {cause.rstrip('.')}. Pass --device cpu."
            ) from error
    for warning in caught:
        say("hitopic: warning: " + str(warning.message).replace('device="cpu"', "--device cpu"))
    return str(device)


def _set_params(model: Any, **params: Any) -> None:
    """Set parameters of the fitted APHTM, and of the one that a ByPassage copies for each fit."""
    found = unwrap(model)
    found.model.set_params(**params)
    if found.by_passage is not None and found.by_passage.model is not None:
        found.by_passage.model[-1].set_params(**params)


def _language_model(given: Namespace) -> LanguageModel | None:
    """Say what will be sent at the very start, while there is time to stop the run."""
    if given.name_with is None:
        return None
    say((namer := LanguageModel(given.name_with)).notice())
    return namer


def _embed(
    model: Any, texts: pd.Series, settings: Settings, device: str, recipe: Recipe | None
) -> tuple[np.ndarray | None, Recipe | None]:
    if settings.embed is None:
        return None, None
    documents = model.passages(texts)["text"] if isinstance(model, hitopic.ByPassage) else texts
    return embed(documents.tolist(), settings.embed, device, recipe)


def _read_settings(folder: Path) -> tuple[Settings, Recipe]:
    try:
        stored = dict(read_json((folder / files.SETTINGS).read_bytes()))
        recipe = stored.pop("embedding", None)
        return Settings(**stored), Recipe(**recipe) if recipe else FIRST_RECIPE
    except (TypeError, ValueError) as error:
        raise ValueError(f"{folder / files.SETTINGS} is not readable: {error}.") from error


def _write_settings(folder: Path, settings: Settings, recipe: Recipe | None) -> None:
    stored = asdict(settings) | ({"embedding": asdict(recipe)} if settings.embed and recipe else {})
    (folder / files.SETTINGS).write_text(json.dumps(stored, indent=1), encoding="utf-8")


def _write(
    out: files.Folder, report: Report, recipe: Recipe | None, namer: LanguageModel | None, given: Namespace
) -> Report:
    """Name the topics that have no name, and write every file."""
    rows, embeddings, settings = report.rows, report.embeddings, report.settings
    say("Naming the topics" + ("" if namer is None else " with the language model"))
    # The table needs these weights and fit scores. Found now, they save a second pass over the texts.
    is_whole, is_large = settings.unit == "text", len(rows.cells) > _MANY_TEXTS
    unwrap(report.model).mentions(
        report.texts, embeddings, weights=is_whole, fit=True, rough=is_whole and is_large
    )
    # With new rows, the names that a language model gave stay, so that readers find their topics again.
    was_asked = any(edit.get("automatic") == "ask" for edit in unwrap(report.model).model.edits_)
    keeps_names = was_asked and bool(given.files or given.grow)
    model = hitopic.edit.name_topics(
        report.model,
        _texts(rows, settings),
        ask=namer,
        renew=namer is not None and not keeps_names,
        embeddings=embeddings,
    )
    say("Writing the reports")
    leaves = unwrap(model).topics.hierarchy.ids[-1]
    settings = replace(
        settings, title=rows.title, new_topics=[id for id in settings.new_topics if id in leaves]
    )
    report = replace(report, model=model, settings=settings)
    try:
        _ = report.corrected
    except ValueError as error:
        if given.checked:
            raise ValueError(codes.reworded(error, settings.checked)) from error
        # An edit may have taken the codes' topics away. That must not stop every later update.
        warn(codes.reworded(error, settings.checked))
        report = replace(report, checked=None)
    edits.note_old_page(report.tree, out.path / files.PAGE)
    outputs.write_explorer(report, out.new / files.PAGE)
    outputs.write_sheets(report, out.new / files.WORKBOOK)
    rows.save(out.new / files.ROWS, str(settings.text))
    _write_settings(out.new, settings, recipe)
    if embeddings is not None:
        np.save(out.new / files.EMBEDDINGS, embeddings)
    # The next run may be on another machine.
    device = unwrap(model).model.device
    _set_params(model, device="auto")
    hitopic.save(model, out.new / files.MODEL)
    _set_params(model, device=device)
    return report


def _print(lines: list[str], folder: Path) -> None:
    text = "\n".join([*filter(None, lines), f"Open {folder / files.PAGE}"])
    print(printable(re.sub("\n\n+", "\n\n", text).lstrip("\n")), flush=True)
