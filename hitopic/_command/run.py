"""`hitopic fit` and `hitopic update`."""

import json
import warnings
from argparse import Namespace
from collections import defaultdict
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import make_pipeline

import hitopic
from hitopic._command import folder as files
from hitopic._command import say
from hitopic._command.embedding import FIRST_RECIPE, Recipe, embed
from hitopic._command.rows import Settings, groups, periods, read_first, read_more
from hitopic._compute.runtime import resolve_device
from hitopic._inputs.texts import encodable
from hitopic._storage.json_files import read_json
from hitopic._text.words import clean
from hitopic.tree._topic import one_line, printable

# About this many topics are printed.
_MOST_LINES = 48
# About 5% of texts of the training kind have a fit below this. Three times as many suggest new themes.
_POOR_FIT = 0.05


def fit(given: Namespace) -> None:
    name = Path(given.file.resolve().name.removesuffix(".gz")).stem
    folder = given.out or Path(f"{name}-topics")
    options = {each.name: getattr(given, each.name) for each in fields(Settings) if each.name in given}
    if given.embed and Path(given.embed).is_dir():  # `update` may run in another folder.
        options["embed"] = str(Path(given.embed).resolve())
    device = _device(given)
    say(f"Reading {given.file}")
    rows, settings = read_first(given.file, Settings(title=encodable(given.file.resolve().name), **options))
    with files.opened(folder) as out:
        out.check_fit(given.file, rows, embeds=bool(settings.embed))
        texts = rows[settings.text]
        embeddings, recipe = _embed(texts, settings, device, None)
        say(f"Finding the topics of {(texts != '').sum():,} texts")
        model = make_pipeline(
            hitopic.TextVectorizer(),
            hitopic.APHTM(given.topics, random_state=given.seed, device=device, verbose=1),
        )
        labels = (
            {"aphtm__labels": rows[settings.labels].astype("string").fillna("")} if settings.labels else {}
        )
        model.fit(texts, aphtm__embeddings=embeddings, **labels).set_params(aphtm__verbose=0)
        summary = _write(out.new, model, rows, embeddings, settings)
        _write_settings(out.new, settings, recipe)
        out.commit()
    print(printable(f"{summary}\nOpen {folder / files.PAGE}"))


def update(given: Namespace) -> None:
    folder = given.folder
    # A run that was killed may have moved the settings aside, and opening the folder puts them back.
    if not any(folder.glob(f"*{files.SETTINGS}*")):
        raise ValueError(f"{folder} is not a folder that hitopic fit wrote: it has no {files.SETTINGS}.")
    device = _device(given)
    with files.opened(folder) as out:
        # The model comes first, since it is the file that says when a folder is from a newer hitopic.
        model = hitopic.load(folder / files.MODEL)
        model[-1].set_params(device=device)
        settings, recipe = _read_settings(folder)
        settings = replace(
            settings,
            encoding=given.encoding or settings.encoding,
            date_order=given.date_order or settings.date_order,
        )
        out.check_update(given.files, embeds=bool(settings.embed))
        rows = pd.read_parquet(folder / files.ROWS)
        embeddings = np.load(folder / files.EMBEDDINGS) if settings.embed else None
        if given.edits:
            say(f"Applying {given.edits}")
            model = hitopic.edit.apply(model, given.edits, X=rows[settings.text], embeddings=embeddings)
        if given.files:
            say(f"Reading {', '.join(map(str, given.files))}")
            rows = read_more(given.files, settings)
            embeddings, _ = _embed(rows[settings.text], settings, device, recipe)
            title = ", ".join(path.resolve().name for path in given.files)
            settings = replace(settings, title=encodable(title))
        if given.grow:
            say("Looking for new themes")
            texts, n_leaves = rows[settings.text], model[-1].n_topics_[-1]
            model = hitopic.edit.grow(model, texts, embeddings=embeddings, random_state=settings.seed)
            say(f"New topics at the finest level: {model[-1].n_topics_[-1] - n_leaves}")
        summary = _write(out.new, model, rows, embeddings, settings, may_grow=not given.grow)
        _write_settings(out.new, settings, recipe)
        out.commit()
    print(printable(f"{summary}\nOpen {folder / files.PAGE}"))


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


def _embed(
    texts: pd.Series, settings: Settings, device: str, recipe: Recipe | None
) -> tuple[np.ndarray | None, Recipe | None]:
    if settings.embed is None:
        return None, None
    return embed(list(map(clean, texts)), settings.embed, device, recipe)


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
    folder: Path, model: Any, rows: pd.DataFrame, embeddings: Any, settings: Settings, may_grow: bool = False
) -> str:
    """Name the topics that have no name, write the reports, model and rows, and return a summary."""
    texts, others = rows[settings.text], rows.drop(columns=settings.text)
    say("Naming the topics")
    model = hitopic.edit.name_topics(model, texts, renew=False, embeddings=embeddings)
    say("Writing the reports")
    tree = hitopic.get_topic_tree(model, X=texts, embeddings=embeddings)
    compared = {name: groups(rows[name]) for name in settings.by if name in rows}
    if settings.date and settings.date in rows:
        compared[settings.date] = periods(rows[settings.date])
    outcome = settings.outcome if settings.outcome in rows else None
    metadata = compared | ({outcome: rows[outcome]} if outcome else {})
    # The paragraphs of one row have one outcome, so they are not independent evidence.
    cluster = "Row of the file" if outcome and settings.paragraphs else None
    metadata |= {cluster: rows.index.to_numpy()} if cluster else {}
    table = hitopic.document_table(model, texts, tree=tree, embeddings=embeddings, metadata=metadata)
    # The table renames a column such as "fit", whose name it uses itself.
    outcome = dict(zip(metadata, table.columns[len(table.columns) - len(metadata) :], strict=True)).get(
        outcome or ""
    )
    title = f"Topics of {settings.title}"
    tree.to_html(
        folder / files.PAGE, title=title, documents=table, outcome=outcome, cluster=cluster, sample="auto"
    )
    hitopic.to_excel(
        model,
        texts,
        folder / files.WORKBOOK,
        tree=tree,
        embeddings=embeddings,
        metadata=others,
        sample="auto",
    )
    # The next run may be on another machine.
    model[-1].set_params(device="auto")
    hitopic.save(model, folder / files.MODEL)
    rows.to_parquet(folder / files.ROWS)
    if embeddings is not None:
        np.save(folder / files.EMBEDDINGS, embeddings)
    return f"{_top(tree, table)}\n\n{_counts(table, texts, settings, may_grow)}"


def _top(tree: hitopic.TopicTree, table: pd.DataFrame) -> str:
    """Draw each root, and as many of its largest children as fit on a screen or two.

    The shares are those of the rows in `table`. A topic's own size is that of the training texts.
    """
    levels = (table[f"topic_{level}"].value_counts(normalize=True) for level in range(len(tree.levels)))
    shares = defaultdict(float, pd.concat(levels).to_dict())
    lines, n_shown = [], max(_MOST_LINES // len(tree.levels[0]) - 1, 0)
    for root in tree.levels[0]:
        children = sorted(root.children, key=lambda child: -shares[child.id])
        for topic in (root, *children[:n_shown]):
            lines.append(one_line(f"{'  ' * topic.level}{topic.id} ({shares[topic.id]:.1%}) {topic.label}"))
        if 0 < n_shown < len(children):
            lines.append(f"  and {len(children) - n_shown} more")
    return "\n".join([*lines, f"\nTopics per level: {', '.join(str(len(level)) for level in tree.levels)}."])


def _counts(table: pd.DataFrame, texts: pd.Series, settings: Settings, may_grow: bool) -> str:
    n_empty, n_filed = (texts == "").sum(), table["topic_0"].notna().sum()
    read = f"Read {texts.index.nunique():,} rows" + (f" with {len(texts):,} paragraphs" * settings.paragraphs)
    line = f"{read}: {n_filed:,} filed, {n_empty:,} empty, {len(texts) - n_empty - n_filed:,} unfiled."
    is_poor = table["fit"].to_numpy()[(texts != "").to_numpy()] < _POOR_FIT
    if may_grow and is_poor.mean() > 3 * _POOR_FIT:
        line += f"\n{is_poor.sum():,} texts fit the tree poorly. To add their themes, run update with --grow."
    return line
