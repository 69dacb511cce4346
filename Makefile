PYTHON ?= python3
BIN := .venv/bin
# The folder with ffhq64_train.zip, ffhq64_test.zip and their label tables.
DATA ?= ../shared/data
RUN := runs/faces64

.PHONY: demo test lint faces64 faces64-scores studies benchmarks benchmark-gpu campaigns

demo: .venv/installed
	$(BIN)/latentia demo --out demo

# Most tests are too small to use a second thread. By file, the gigabyte checkpoints never overlap.
test: .venv/installed
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile

campaigns: export OMP_NUM_THREADS = 1
campaigns: export PYTHONPATH = tests
campaigns: .venv/installed
	$(BIN)/python tests/campaigns/fuzz.py 20000
	$(BIN)/python tests/campaigns/kill.py 5

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Trains the bundled model from nothing into $(RUN)/faces64.safetensors, and resumes if stopped.
faces64: $(RUN)/plain.safetensors
	$(BIN)/latentia train encoder $(DATA)/ffhq64_train.zip --out $(RUN)/edits \
		--model $< --config recipes/faces64/edits.toml
	$(BIN)/latentia directions rescale $(DATA)/ffhq64_train.zip \
		--model $(RUN)/edits --out $(RUN)/faces64.safetensors

$(RUN)/plain.safetensors: | .venv/installed
	$(BIN)/latentia train stylegan2 $(DATA)/ffhq64_train.zip --out $(RUN)/generator \
		--config recipes/faces64/generator.toml --compile
	$(BIN)/latentia train encoder $(DATA)/ffhq64_train.zip --out $(RUN)/encoder \
		--model $(RUN)/generator --compile
	$(BIN)/latentia directions labels $(DATA)/ffhq64_train.zip --labels $(DATA)/ffhq64_train.csv \
		--fit smile=smiling --fit age --fit glasses=eyeglasses --fit pose=yaw \
		--hold smiling --hold age --hold eyeglasses --hold yaw --hold male \
		--model $(RUN)/encoder --out $@

faces64-scores: .venv/installed
	$(BIN)/latentia evaluate $(DATA)/ffhq64_test.zip --train $(DATA)/ffhq64_train.zip \
		--parts reconstruction,round_trip,generation --samples 2000 --mask top=0.25 \
		--out $(RUN)/scores
	$(BIN)/latentia evaluate $(DATA)/ffhq64_test.zip --parts editing --limit 100 --out $(RUN)/curves
	$(BIN)/python recipes/faces64/score.py faces64 $(DATA)

# The small setting of every study, into runs/studies. It resumes if stopped.
studies: .venv/installed $(RUN)/plain.safetensors runs/data/fashion_test.zip
	$(BIN)/python studies/figure1_gamma.py runs/studies/figure1-gamma.png
	for study in $(filter-out %.base.toml %-fashion.toml,$(wildcard studies/*.toml)); do \
		$(BIN)/latentia study $$study --data $(DATA) --out runs/studies || exit; \
	done
	$(BIN)/latentia study studies/comparison-fashion.toml --data runs/data --out runs/studies

# On a machine that does nothing else.
benchmarks: .venv/installed
	$(BIN)/python benchmarks/cpu.py
	$(BIN)/python benchmarks/scale.py $(DATA)/ffhq64_train.zip
	$(BIN)/python benchmarks/editor.py

benchmark-gpu: .venv/installed
	$(BIN)/python benchmarks/gpu.py

runs/data/fashion_test.zip: | .venv/installed
	$(BIN)/python studies/fashion_mnist.py runs/data

.venv/installed: pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[dev,diffusion,editor,scores]"
	touch $@
