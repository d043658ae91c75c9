"""Translations stay in one fold, though nobody says which texts they are."""

import json
import lzma
from collections import Counter

import numpy as np
import pandas as pd
import pytest

from eurlex_study import languages, load, translations
from eurlex_study.copies import first_of_groups

FORMS = [
    "Regulation {} of the Council on the fishing quotas in the waters of the Union",
    "Règlement {} du Conseil relatif aux quotas de pêche dans les eaux de l'Union",
    "Verordnung {} des Rates über die Fangquoten in den Gewässern der Union",
]


def corpus_of(rows, columns=("text", "labels"), **options):
    return load(pd.DataFrame(rows, columns=list(columns)), **options)


def same_groups(found, expected):
    return len(set(found)) == len(set(expected)) == len(set(zip(found, expected, strict=True)))


def test_texts_with_one_label_are_paired_and_not_all_merged():
    works = [(n, form) for form in FORMS for n in range(40) if (n, form) != (7, FORMS[2])]
    works = [works[row] for row in np.random.default_rng(0).permutation(len(works))]
    corpus = corpus_of([(form.format(n + 1), "ab"[n % 2]) for n, form in works])
    assert same_groups(corpus.first_of_groups(), [n for n, _ in works])


def test_many_texts_with_one_label_are_compared_in_parts(monkeypatch):
    monkeypatch.setattr(translations, "COMPARED_TEXTS", 7)
    corpus = corpus_of([(form.format(n + 1), "a") for form in FORMS for n in range(30)])
    assert corpus.first_of_groups().tolist() == [*range(30)] * 3


@pytest.mark.parametrize("names", [("en/7.pdf", "fr/7.docx"), ("x_EN", "x_FRA"), ("7.en", "7.fr")])
def test_a_file_name_finds_one_translation_among_many_texts_whose_labels_differ(names):
    rows = [(f"act {n}", FORMS[0].format(n), "a") for n in range(100, 400)]
    rows += [(names[0], FORMS[0].format(""), "a;b"), (names[1], FORMS[1].format(""), "b;c")]
    found = corpus_of(rows, ("id", "text", "labels")).first_of_groups()
    assert found.tolist() == [*range(301), 300]


def test_one_id_for_all_makes_no_large_group():
    rows = [("x", form.format(n), "a") for form in FORMS for n in range(1, 21)]
    found = corpus_of(rows, ("id", "text", "labels")).first_of_groups()
    assert set(Counter(found).values()) == {3}


def test_given_groups_are_trusted_and_only_the_other_texts_are_paired():
    texts = [form.format(n) for n in (1, 2, 3) for form in FORMS[:2]]
    found = first_of_groups(texts, ["a", "b", "a", "b", "", None], Y=np.ones((6, 1)))
    assert found.tolist() == [0, 1, 0, 1, 4, 4]


def test_of_a_corpus_in_one_language_only_a_sample_is_read(monkeypatch):
    read, passages = [], languages.passages
    monkeypatch.setattr(languages, "passages", lambda text: read.append(text) or passages(text))
    corpus = corpus_of([(FORMS[0].format(n), "a") for n in range(3000)])
    assert corpus.first_of_groups().tolist() == [*range(3000)]
    assert len(read) == translations.SAMPLE


def test_real_acts_in_two_languages(samples):
    with lzma.open(samples / "eurlex-bilingual.jsonl.xz") as file:
        acts = list(map(json.loads, file))
    rows = [(act[f"title_{code}"], act["eurovoc"]) for code in ("en", "fr") for act in acts]
    order = np.random.default_rng(0).permutation(len(rows))
    assert same_groups(corpus_of(rows).subset(order).first_of_groups(), order % len(acts))
