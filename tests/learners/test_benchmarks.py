import pandas as pd
import pytest

from eurlex_study import MLPP, BinaryRelevance, load, metrics
from eurlex_study.study.paths import data_dir


@pytest.mark.parametrize("name", ["yeast", "medical", "enron", "bibtex"])
def test_micro_f1_is_within_three_points_of_the_talk(name, real_data):
    talk = pd.read_csv(
        data_dir() / "published" / "benchmarks.csv", index_col=["dataset", "algorithm"]
    )
    corpus = load(name)
    train, test = corpus.split
    for algorithm, model in [("BR", BinaryRelevance()), ("CMLPP", MLPP(calibrated=True))]:
        model.set_params(products=name == "yeast").fit(corpus.X[train], corpus.Y[train])
        f1 = 100 * metrics.evaluate(corpus.Y[test], *model.rank_and_predict(corpus.X[test]))["f1"]
        assert f1 == pytest.approx(talk.f1[name, algorithm], abs=3)
