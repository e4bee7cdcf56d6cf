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
from hitopic._command import edits, reading, say, values
from hitopic._command import folder as files
from hitopic._command.embedding import FIRST_RECIPE, Recipe, embed
from hitopic._command.rows import Rows, Settings, free_name
from hitopic._compute.runtime import resolve_device
from hitopic._inputs.missing import is_placeholder
from hitopic._storage.json_files import read_json
from hitopic._text.shared_words import as_parts
from hitopic.tree._topic import one_line, printable

# About this many topics are printed.
_MOST_LINES = 48
# About 5% of texts of the training kind have a fit below this. Three times as many suggest new themes.
_POOR_FIT = 0.05


def fit(given: Namespace) -> None:
    name = Path(given.files[0].resolve().name.removesuffix(".gz")).stem
    folder = given.out or Path(f"{name}-topics")
    options = {each.name: getattr(given, each.name) for each in fields(Settings) if each.name in given}
    if given.embed and Path(given.embed).is_dir():  # `update` may run in another folder.
        options["embed"] = str(Path(given.embed).resolve())
    device = _device(given)
    say(f"Reading {', '.join(map(str, given.files))}")
    rows, settings = reading.read_first(given.files, Settings(title="", **options))
    with files.opened(folder) as out:
        out.check_fit(given.files, rows.cells, embeds=bool(settings.embed))
        texts = _texts(rows, settings)
        labels = values.codes(rows.cells[settings.labels], settings.missing) if settings.labels else None
        embeddings, recipe = _embed(texts, settings, device, None)
        say(f"Finding the topics of {(texts != '').sum():,} texts")
        model = make_pipeline(
            hitopic.TextVectorizer(),
            hitopic.APHTM(given.topics, random_state=given.seed, device=device, verbose=1),
        )
        model.fit(texts, aphtm__embeddings=embeddings, aphtm__labels=labels).set_params(aphtm__verbose=0)
        summary = _write(out, model, rows, embeddings, settings, recipe)
        out.commit()
    print(printable(f"{summary}\nOpen {folder / files.PAGE}"))


def update(given: Namespace) -> None:
    folder = given.folder
    # A run that was killed may have moved the settings aside, and opening the folder puts them back.
    if not any(folder.glob(f"*{files.SETTINGS}*")):
        raise ValueError(f"{folder} is not a folder that hitopic fit wrote: it has no {files.SETTINGS}.")
    given.edits += list(filter(edits.holds_edits, given.files))
    given.files = [path for path in given.files if path not in given.edits]
    if given.replace and not given.files:
        raise ValueError("--replace needs the FILE whose rows are to take the place of the folder's.")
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
        n_kept = 0 if given.replace else len(rows.cells)
        if given.files:
            say(f"Reading {', '.join(map(str, given.files))}")
            rows = reading.read_more(given.files, settings, None if given.replace else rows)
        if settings.outcome in rows.values:
            values.check_codes(rows.values[settings.outcome], stops_in_doubt=False)
        if embeddings is not None and len(rows.cells) > n_kept:
            added = _embed(rows.cells[settings.text].iloc[n_kept:], settings, device, recipe)[0]
            embeddings = np.concatenate([embeddings[:n_kept], added]) if n_kept else added
        # A new theme would be lost among all rows, and those that the tree has learned would count twice.
        is_new = rows.files.index > rows.n_learned
        if not given.files and not is_new.any():
            is_new = (rows.files == rows.files.iloc[-1]).to_numpy()
        if given.grow:
            model, rows = _grow(model, rows, is_new, embeddings, settings)
        elif len(rows.cells) > n_kept:
            is_new = np.arange(len(rows.cells)) >= n_kept
        summary = _write(out, model, rows, embeddings, settings, recipe, None if given.grow else is_new)
        out.commit()
    print(printable(f"{summary}\nOpen {folder / files.PAGE}"), flush=True)
    # These come last, where the tree does not push them off the screen.
    for line in clashes:
        say(line)


def _grow(
    model: Any, rows: Rows, is_new: np.ndarray, embeddings: Any, settings: Settings
) -> tuple[Any, Rows]:
    texts, n_leaves = _texts(rows, settings)[is_new], model[-1].n_topics_[-1]
    texts = texts.mask(texts.map(is_placeholder).astype(bool), "")
    say(f"Looking for new themes in {(texts != '').sum():,} texts")
    if (texts != "").any():
        embeddings = None if embeddings is None else embeddings[is_new]
        model = hitopic.edit.grow(model, texts, embeddings=embeddings, random_state=settings.seed)
    say(f"New topics at the finest level: {model[-1].n_topics_[-1] - n_leaves}")
    # Rows that gave no topic are searched again with the next file, when their theme may be large enough.
    return model, replace(rows, n_learned=rows.last) if model[-1].n_topics_[-1] > n_leaves else rows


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


def _embed(
    texts: pd.Series, settings: Settings, device: str, recipe: Recipe | None
) -> tuple[np.ndarray | None, Recipe | None]:
    if settings.embed is None:
        return None, None
    return embed(texts.tolist(), settings.embed, device, recipe)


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
    out: files.Folder,
    model: Any,
    rows: Rows,
    embeddings: Any,
    settings: Settings,
    recipe: Recipe | None,
    is_new: np.ndarray | None = None,
) -> str:
    """Name the topics that have no name, write every file, and return a summary.

    That advises --grow if the rows of `is_new` fit poorly.
    """
    folder, text, settings = out.new, str(settings.text), replace(settings, title=reading.title(rows))
    texts, others = rows.cells[text], rows.table(text).drop(columns=text)
    say("Naming the topics")
    model = hitopic.edit.name_topics(model, _texts(rows, settings), renew=False, embeddings=embeddings)
    say("Writing the reports")
    tree = hitopic.get_topic_tree(model, X=texts, embeddings=embeddings)
    edits.note_old_page(tree, out.path / files.PAGE)
    metadata = {
        name: values.groups(rows.cells[name], settings.missing) for name in settings.by if name in others
    }
    metadata |= {str(name): column for name, column in rows.values.items()}
    if rows.files.nunique() > 1:
        # The files are listed in the order in which they came.
        metadata[others.columns[-1]] = rows.files.astype(pd.CategoricalDtype(rows.files.unique(), True))
    outcome = settings.outcome if settings.outcome in rows.values else None
    # The paragraphs of one row have one group, date and outcome, so they are not independent evidence.
    cluster = free_name("Row of the file", metadata) if settings.paragraphs else None
    metadata |= {cluster: texts.index.to_numpy()} if cluster else {}
    table = hitopic.document_table(model, texts, tree=tree, embeddings=embeddings, metadata=metadata)
    # The table renames a column such as "fit", whose name it uses itself.
    outcome = dict(zip(metadata, table.columns[len(table.columns) - len(metadata) :], strict=True)).get(
        outcome or ""
    )
    # The outcome was checked when it was read, with advice for the command.
    warnings.filterwarnings("ignore", ".*looks like a code for no answer")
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
    rows.save(folder / files.ROWS, text)
    _write_settings(folder, settings, recipe)
    if embeddings is not None:
        np.save(folder / files.EMBEDDINGS, embeddings)
    return f"{_top(tree, table)}\n\n{_counts(table, texts, settings)}{_advice(table, is_new)}"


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


def _counts(table: pd.DataFrame, texts: pd.Series, settings: Settings) -> str:
    n_empty, n_filed = (texts == "").sum(), table["topic_0"].notna().sum()
    read = f"Read {texts.index.nunique():,} rows" + (f" with {len(texts):,} paragraphs" * settings.paragraphs)
    return f"{read}: {n_filed:,} filed, {n_empty:,} empty, {len(texts) - n_empty - n_filed:,} unfiled."


def _advice(table: pd.DataFrame, is_new: np.ndarray | None) -> str:
    new = table.iloc[:0] if is_new is None else table[is_new]
    new = new[~new["text"].map(is_placeholder).astype(bool)]
    is_poor = new["fit"] < _POOR_FIT
    # A stock answer counts once, since it is no theme however often it comes.
    if is_poor[~new["text"].duplicated()].sum() <= 3 * _POOR_FIT * new["text"].nunique():
        return ""
    return f"\n{is_poor.sum():,} texts fit the tree poorly. To add their themes, run update with --grow."
