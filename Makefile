# `make book` and `make test` need only Python 3.11 or later: they create .venv themselves.
PYTHON ?= $(if $(filter Windows_NT,$(OS)),python,python3)
VENV ?= .venv
BIN := $(VENV)/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
READY := $(VENV)/.installed
NOTEBOOKS ?= $(wildcard notebooks/*.ipynb notebooks/course/*.ipynb notebooks/labs/solutions/*.ipynb)

# Outputs are stored under the processor's own BLAS kernel, and compared under another.
OTHER_BLAS := $(if $(filter x86_64 amd64,$(shell uname -m)),OPENBLAS_CORETYPE=Prescott)

.PHONY: book lab test test-package test-tagger test-book test-notebooks test-lowest test-extras
.PHONY: outputs lint peers encoder bench results lock clean

book: $(READY)
	$(BIN)/eurlex-study book $(if $(CORPUS),--corpus "$(CORPUS)")

lab: $(READY)
	$(BIN)/pip install --quiet --constraint requirements.lock --editable ".[lab]"
	$(BIN)/jupyter lab --LabApp.app_settings_dir=book/eurlex_book/jupyterlab \
		--LabApp.default_url=/lab/tree/notebooks/index.ipynb

# Two parts at a time. Each prints when it ends, where make is new enough to hold output back.
test: lint
	$(MAKE) --jobs=2 $(if $(filter output-sync,$(.FEATURES)),--output-sync=line) \
		test-package test-book test-tagger

test-package: $(READY)
	$(BIN)/pytest --ignore tests/book --ignore tests/tagger

test-tagger: $(READY)
	$(BIN)/pytest tests/tagger

test-book: test-notebooks
	$(BIN)/pytest tests/book

# Run the chapters and the labs' solutions on demo, and compare with their stored outputs.
test-notebooks: $(READY)
	$(OTHER_BLAS) $(BIN)/pytest --nbval --nbval-current-env \
		--nbval-sanitize-with notebooks/nbval.cfg $(NOTEBOOKS)

# Run the package's tests with the oldest version of each dependency that pyproject.toml allows.
test-lowest: $(READY)
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python _build/lowest
	$(BIN)/uv pip install --quiet --python _build/lowest --resolution lowest-direct --editable ".[dev]"
	_build/lowest/$(notdir $(BIN))/pytest --ignore tests/book

# Install each extra alone, without the lock file, and run its example. EXTRAS=... selects some.
# TORCH=... gives pip's arguments for a build of PyTorch, such as one for the CPU, for the encoder.
test-extras: $(READY)
	TORCH="$(TORCH)" $(BIN)/python tests/extras.py $(EXTRAS)

# Store new outputs, and remake the students' labs. NOTEBOOKS=... selects some.
outputs: $(READY)
	$(BIN)/python -m eurlex_book $(NOTEBOOKS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# Omikuji and napkinXC have no wheels for some platforms. PECOS and Annif get their own environments.
peers: $(READY)
	$(BIN)/pip install --quiet --constraint requirements.lock --editable ".[bench]"
	$(BIN)/python -m eurlex_bench.environments

# The multilingual encoder and its model. Without them, its tests skip. TORCH=... is as above.
encoder: $(READY)
	$(if $(TORCH),$(BIN)/pip install --quiet $(TORCH))
	$(BIN)/pip install --quiet --constraint requirements.lock --editable ".[encoder]"
	EURLEX_STUDY_OFFLINE= $(BIN)/python -c \
		"from eurlex_tagger.multilingual.encoder import *; open_encoder(MULTILINGUAL)"

bench: peers
	$(BIN)/eurlex-study bench

# Make all shipped results again. After a stop, it goes on where it was.
# The timed steps come first. They run alone, and need an idle machine. The others run two at a time.
TIMED := bench tagger-costs costs hashing
UNTIMED := full titles acts benchmarks labels further-work why why-samples
UNTIMED += tagger-input tagger-annif tagger-parts precision playoff-parts tagger-french tagger-german
SAMPLES ?= $(EURLEX_STUDY_DATA)/../samples
REPRODUCE := $(BIN)/eurlex-study reproduce --out data/results --corpus
WHY := $(BIN)/eurlex-study reproduce --out data/results/why --corpus
BENCH := $(BIN)/eurlex-study bench --out data/results/bench.csv --samples "$(SAMPLES)"
PAPER := quality,operations,ablations
TALK := base_learners,quick_voting,homer

results: peers encoder
	$(MAKE) --jobs=1 $(TIMED:%=_build/results/%)
	$(MAKE) --jobs=2 $(UNTIMED:%=_build/results/%)
	rm -r _build/results

_build/results/%:
	$(MAKE) results-$*
	mkdir -p $(@D) && touch $@

results-titles results-full: results-%:
	$(REPRODUCE) eurlex-$* --only $(PAPER),$(TALK),joint,why

results-acts:
	$(REPRODUCE) eurlex-acts --only $(PAPER),$(TALK)

results-benchmarks:
	$(REPRODUCE) benchmarks --only $(TALK)

results-labels:
	$(REPRODUCE) eurlex-labels --only quality

results-further-work:
	$(REPRODUCE) eurlex-titles --only intersections --folds 5
	$(REPRODUCE) benchmarks --only intersections --folds 5
	$(REPRODUCE) benchmarks --only patterns --folds 10
	$(REPRODUCE) ud-ewt --only joint --folds 5 --detail-folds 5

# Chapter 15. These corpora need no options, and each is a step of its own.
CENTROIDS := eurlex-titles eurlex-full reuters21578 bibtex delicious enron medical genbase
CENTROIDS += tmc2007-500 emotions scene yeast

results-why: $(CENTROIDS:%=_build/results/centroids-%)
	$(WHY) eurlex-acts --only centroids,learning_curve
	$(WHY) yso-finna --only centroids,learning_curve
	$(WHY) tibkat --only centroids --views english
	$(WHY) ud-ewt --only centroids --views morphology

results-centroids-%:
	$(WHY) $* --only centroids

results-why-samples:
	$(WHY) "$(SAMPLES)/rcv1subset1/rcv1subset1.arff.xz" --only centroids
	$(WHY) "$(SAMPLES)/mediamill-reduced/mediamill-reduced-train.arff.xz" --only centroids \
		--test "$(SAMPLES)/mediamill-reduced/mediamill-reduced-test.arff.xz"

results-precision:
	$(BENCH) --case playoff-lead,playoff-tail,playoff-other,playoff-untouched

results-playoff-parts results-tagger-input results-tagger-german: results-%:
	$(BENCH) --case $*

results-tagger-annif:
	$(BENCH) --case tagger-tibkat,tagger-full,tagger-archaeology

results-tagger-parts:
	$(BENCH) --case tagger-parts,tagger-scores,tagger-promise

results-tagger-french:
	$(BENCH) --case tagger-french,tagger-act

results-costs:
	$(REPRODUCE) eurlex-titles --only timing,peak_memory,growth
	$(REPRODUCE) eurlex-full --only timing,peak_memory
	$(REPRODUCE) eurlex-acts --only timing,peak_memory
	$(REPRODUCE) benchmarks --only timing

results-hashing:
	$(REPRODUCE) eurlex-titles --only hashing --folds 5 --detail-folds 5
	$(REPRODUCE) benchmarks --only hashing --folds 3 --detail-folds 3

results-bench:
	$(BENCH) --case playoff,playoff-tuned,playoff-first-use,playoff-finna,playoff-large

results-tagger-costs:
	$(BENCH) --case tagger,tagger-encoder,tagger-command

lock: $(READY)
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-annotate \
		--custom-compile-command "make lock" --extra dev --output-file requirements.lock pyproject.toml

clean:
	rm -rf _build dist

$(READY): pyproject.toml requirements.lock
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "eurlex-study needs Python 3.11 or later: try make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --requirement requirements.lock
	$(BIN)/pip install --quiet --no-deps --editable .
	touch $@
