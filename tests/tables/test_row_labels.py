"""A document has one identifier in the page, the table, the workbook and the tree."""

import json
import pickle
import re

import numpy as np
import pandas as pd
import pytest
from sample_models import ESTIMATORS, corpus, fitted
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline

import hitopic

# As after `dropna`, most labels are also the position of another row.
TEXTS = pd.Series(corpus()[0], index=np.arange(120) * 3 // 2 + 1)


def shown(tree, folder):
    """Return the title and the text of each document in the page."""
    tree.to_html(folder / "page.html")
    page = (folder / "page.html").read_text(encoding="utf-8")
    data = json.loads(re.search(r'<script id="data"[^>]*>(.*?)</script>', page, re.DOTALL)[1])
    documents = [document for topic in data["topics"] for document in topic["documents"]]
    assert documents
    return [(document["title"], data["texts"][document["text"]]) for document in documents]


def best(tree):
    return [document for topic in tree for document in topic.documents]


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize("X", [TEXTS, TEXTS.rename(index="id-{}".format), list(TEXTS)], ids=type)
def test_the_page_and_the_workbook_name_the_same_document(estimator, X, tmp_path):
    pipe = fitted(estimator)
    hitopic.to_excel(pipe, X, tmp_path / "topics.xlsx")
    sheet = pd.read_excel(tmp_path / "topics.xlsx", "Documents")
    by_title = {f"Row {row}": text for row, text in zip(sheet["row"], sheet["text"], strict=True)}
    tree, table = hitopic.get_topic_tree(pipe, X=X), hitopic.document_table(pipe, X)
    for each in (tree, hitopic.TopicTree.from_json(tree.to_json()), pickle.loads(pickle.dumps(tree.cut(0)))):
        for title, text in shown(each, tmp_path):
            assert by_title.get(title) == text
        for document in best(each):
            row, _, text = document
            assert table["text"].loc[document.row_label] == table["text"].iloc[row] == text


def test_the_index_may_come_from_a_table_the_documents_or_a_tensors_metadata(tmp_path):
    table = pd.DataFrame({"text": TEXTS, "year": np.arange(120) % 3})
    words = fitted("NeuralNCPD")[0]
    counts = words.transform(TEXTS)
    tensor = hitopic.LabeledTensor.from_documents(counts, table[["year"]], feature_names=words)
    options = {"learn_from": "documents", "n_init": 1, "random_state": 0}
    model = hitopic.NeuralNCPD(4, **options).fit(tensor)
    columns = make_column_transformer((CountVectorizer(), "text"))
    by_matrix = model.get_topic_tree(X=counts, documents=TEXTS)
    for tree in (
        hitopic.get_topic_tree(make_pipeline(columns, hitopic.NeuralNCPD(4, **options)).fit(table), X=table),
        model.get_topic_tree(X=tensor[1:]),
        by_matrix,
    ):
        assert [d.row_label for d in best(tree)] == [TEXTS.index[d.row] for d in best(tree)] != []
    for title, text in shown(by_matrix, tmp_path):
        assert TEXTS[int(title.removeprefix("Row "))] == text
