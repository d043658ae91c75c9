"""The cases of the paper's learners, and of what all learners share."""

from eurlex_bench import problems, tasks
from eurlex_bench.cases.jobs import timed, trees
from eurlex_bench.peers.svm import Perceptron
from eurlex_bench.problems import ACTS_FOLD, DELICIOUS, PAPER
from eurlex_bench.targets import Case, Job, Target, combined

_dual = timed("DualMLPP", PAPER, "dmlpp", singly=True)
_omikuji, _napkinxc, _ = trees(PAPER)
_budget = timed("DualMLPP, 1 GB", PAPER, "dmlpp", max_memory="1GB")
_acts, (_acts_omikuji, _acts_napkinxc, _) = timed("DualMLPP", ACTS_FOLD, "dmlpp"), trees(ACTS_FOLD)
_br, _mmp = timed("BR", PAPER, "br"), timed("MMP", PAPER, "mmp")
_perceptron = Job("scikit-learn Perceptron", PAPER, tasks.method, {"own": Perceptron()})
_forms = [timed("CMLPP", DELICIOUS, "cmlpp"), timed("DCMLPP", DELICIOUS, "dcmlpp", once=True)]
_delicious_omikuji = trees(DELICIOUS)[0]
_epoch, _epoch_large = (
    timed("DualMLPP, 1 epoch", problem, "dmlpp", problem is not PAPER, epochs=1, tested=100)
    for problem in (PAPER, problems.MORE_DOCUMENTS)
)
_homer, _homer_large = (timed("HOMER", data, "homer") for data in (PAPER, problems.MORE_LABELS))
_one_thread = timed("DualMLPP, one thread", PAPER, "dmlpp", threads=1)
_text = Job("TextVectorizer", problems.FULL, tasks.vectorize, reads_texts=True)
_tfidf = Job("TfidfVectorizer", problems.FULL, tasks.vectorize, {"plain": True}, reads_texts=True)
_help = Job("eurlex-study --help", problems.NOTHING, tasks.show_help)
_names = {"names": ["br", "mmp", "cmlpp", "dcmlpp", "homer", "playoff"]}
_install = Job("Read-only install", problems.DEMO, tasks.fresh_install, _names, once=True)

CASES = {
    "paper-fit": Case(
        "DualMLPP at the paper's size, 10 epochs: fit",
        [Target("Paper size: fit / Omikuji's", _dual["fit_s"] / _omikuji["fit_s"], at_most=0.5)],
    ),
    "paper-rank": Case(
        "DualMLPP at the paper's size: fit, and the top 5 of the test part by full voting",
        [
            Target(
                "Paper size: fit and rank / Omikuji's", _dual["total_s"] / _omikuji["total_s"], 0.6
            ),
            Target("Paper size: peak memory", _dual["peak_gb"], at_most=2),
        ],
        beside=[_napkinxc],
    ),
    "memory": Case(
        "DualMLPP at the paper's size, within a budget of 1 GB",
        [
            Target("Budget of 1 GB: peak memory", _budget["peak_gb"], at_most=1),
            Target("Budget of 1 GB: time / no budget", _budget["total_s"] / _dual["total_s"], 3),
        ],
    ),
    "quick-voting": Case(
        "The top 5 of one document, at the paper's size",
        [
            Target("Top 5 by quick voting", _dual["quick_top5_ms"], at_most=5),
            Target(
                "Full voting / quick voting",
                _dual["full_vote_ms"] / _dual["quick_top5_ms"],
                at_least=10,
            ),
        ],
    ),
    "acts": Case(
        "DualMLPP on a fold of eurlex-acts with rows of length 1, 10 epochs: fit",
        [
            Target(
                "eurlex-acts: fit / Omikuji's", _acts["fit_s"] / _acts_omikuji["fit_s"], at_most=2
            )
        ],
        beside=[_acts_napkinxc],
    ),
    "linear": Case(
        "BR and MMP at the paper's size, 10 epochs: fit",
        [
            Target(
                "scikit-learn's Perceptron / BR", _perceptron["fit_s"] / _br["fit_s"], at_least=12
            ),
            Target("MMP / BR", _mmp["fit_s"] / _br["fit_s"], at_most=2),
        ],
    ),
    "delicious": Case(
        "CMLPP on delicious, 10 epochs, in the faster form: fit and predict",
        [
            Target(
                "delicious: fit and predict / Omikuji's",
                combined(min, [form["total_s"] for form in _forms]) / _delicious_omikuji["total_s"],
                at_most=4,
            )
        ],
    ),
    "documents": Case(
        "DualMLPP on ten times the paper's documents, 1 epoch: fit",
        [
            Target("10 × the documents: time / 1 ×", _epoch_large["fit_s"] / _epoch["fit_s"], 15),
            Target("10 × the documents: peak memory", _epoch_large["peak_gb"], at_most=8),
        ],
    ),
    "labels": Case(
        "HOMER on ten times the paper's labels: fit and predict",
        [
            Target("10 × the labels: time / 1 ×", _homer_large["total_s"] / _homer["total_s"], 15),
            Target(
                "10 × the labels: memory / 1 ×", _homer_large["peak_gb"] / _homer["peak_gb"], 15
            ),
        ],
    ),
    "threads": Case(
        "DualMLPP at the paper's size, on one thread and on the run's: fit and rank",
        [Target("One thread / all", _one_thread["total_s"] / _dual["total_s"], at_least=1.7)],
    ),
    "text": Case(
        "TextVectorizer, and TfidfVectorizer with nltk's stemmer called on each token",
        [Target("TfidfVectorizer / TextVectorizer", _tfidf["fit_s"] / _text["fit_s"], at_least=5)],
    ),
    "startup": Case(
        "Starting up, and compiling",
        [
            Target("eurlex-study --help", _help["total_s"], at_most=0.5),
            Target("Kernels compiled twice", _install["kernels_compiled_twice"], at_most=0),
        ],
    ),
}
