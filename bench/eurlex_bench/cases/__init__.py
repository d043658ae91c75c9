"""What the benchmark measures, and its targets. A job that several cases share is run once."""

from eurlex_bench.cases import paper, playoff, tagger

CASES = playoff.CASES | paper.CASES | tagger.TIMED | tagger.UNTIMED
