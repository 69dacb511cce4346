PYTHON ?= python3
BIN := .venv/bin
# A folder of image sets and label tables. Each target that reads it says what it NEEDS there.
DATA ?= $(error Give DATA=folder, holding $(strip $(NEEDS)). docs/contributing.md describes these)
RUN := runs/faces64
LARGE := runs/faces256
# More sharp, aligned faces: folders with the pictures that bundled/faces/README.md credits.
MORE ?= runs/data/fakefaces runs/data/tpdne
SCORE_PHOTOS = $(BIN)/python recipes/scores/score_photos.py faces256 $(DATA)

.PHONY: demo test lint reference face-networks faces64 faces64-scores photo-scores faces256 \
	faces256-scores faces256-study celeba-study studies benchmarks benchmark-gpu campaigns

face-networks: NEEDS = ffhq128_train.zip ffhq128_train.csv omi512_train.zip omi512_train.csv
faces64: NEEDS = ffhq64_train.zip ffhq64_train.csv omi512_train.zip omi512_train.csv
faces256: NEEDS = ffhq128_train.zip ffhq128_train.csv omi512_train.zip omi512_train.csv
faces64-scores: NEEDS = ffhq64_train.zip ffhq64_train.csv ffhq64_test.zip ffhq64_test.csv
faces256-scores: NEEDS = ffhq64_test.zip ffhq128_test.zip omi512_test.zip ffhq128_train.zip ffhq128_train.csv
faces256-study: NEEDS = ffhq128_train.zip omi512_train.zip omi512_test.zip
celeba-study: NEEDS = celeba64_train.zip celeba64_test.zip
photo-scores: NEEDS = $(foreach set,ffhq128_train ffhq128_test omi512_test,$(set).zip $(set).csv)
studies: NEEDS = ffhq64_train.zip ffhq64_train.csv ffhq64_test.zip \
	flowers64_train.zip flowers64_test.zip
benchmarks: NEEDS = ffhq64_train.zip

demo: .venv/installed
	$(BIN)/latentia demo --out demo

# Most tests are too small to use a second thread. By file, the gigabyte checkpoints never overlap.
test: .venv/installed
	$(BIN)/python -m compileall -q src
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

reference: .venv/installed
	$(BIN)/python tools/reference.py

# Trains the networks of src/latentia/bundled/faces into runs/faces, and resumes if stopped.
face-networks: runs/faces/regions.npz runs/faces/smiles.npz
	$(BIN)/python recipes/faces/train.py lips runs/faces 3500
	$(BIN)/python recipes/faces/train.py parser runs/faces 9000
	$(BIN)/python recipes/faces/train.py hair runs/faces 11000
	$(BIN)/python recipes/faces/train.py glasses runs/faces 9000
	$(BIN)/python recipes/faces/train.py worn runs/faces 3400
	$(BIN)/python recipes/faces/train.py retoucher runs/faces 3000
	$(BIN)/python recipes/faces/fit_ages.py runs/faces/ages.safetensors \
		$(DATA)/ffhq128_train.zip $(DATA)/omi512_train.zip

runs/faces/regions.npz: runs/faces/landmarks.npz | .venv/installed
	$(BIN)/python recipes/faces/label_regions.py runs/faces $(DATA)/ffhq128_train.csv

runs/faces/smiles.npz: | runs/faces/regions.npz
	$(BIN)/python recipes/faces/paint_smiles.py $@ $(DATA)/omi512_train.zip $(MORE)

# Later releases of MediaPipe no longer carry their models.
runs/faces/landmarks.npz:
	$(PYTHON) -m venv runs/faces/mediapipe
	runs/faces/mediapipe/bin/pip install --quiet --no-deps mediapipe==0.10.14
	runs/faces/mediapipe/bin/pip install --quiet "numpy<2" "protobuf<5" absl-py attrs flatbuffers \
		matplotlib opencv-python-headless==4.10.0.84
	runs/faces/mediapipe/bin/python recipes/faces/label_landmarks.py $@ \
		$(DATA)/omi512_train.zip $(MORE) $(DATA)/ffhq128_train.zip

# Trains faces64 from nothing into $(RUN)/painted, and resumes if stopped.
faces64: $(RUN)/plain.safetensors
	$(BIN)/latentia train encoder $(DATA)/ffhq64_train.zip --out $(RUN)/edits \
		--model $< --config recipes/faces64/edits.toml
	$(call finish,$(RUN),$(RUN)/edits,ffhq64_train)

# Gives the model $(2) the directions beard and hair_color and a painter, in the folder $(1).
define finish
	$(BIN)/python recipes/faces64/beards.py $(DATA)/$(3).csv $(1)/beards.csv
	$(BIN)/latentia directions labels $(DATA)/$(3).zip --aligned --labels $(1)/beards.csv --fit beard=bearded \
		--hold smiling --hold age --hold eyeglasses --hold yaw --model $(2) --out $(1)/beard.safetensors
	$(BIN)/latentia directions labels $(DATA)/omi512_train.zip --aligned --labels $(DATA)/omi512_train.csv \
		--fit hair_color --hold happy --hold age --hold gender --hold skin_color \
		--model $(1)/beard.safetensors --out $(1)/directions.safetensors
	$(BIN)/latentia train painter $(DATA)/omi512_train.zip --aligned \
		--model $(1)/directions.safetensors --out $(1)/painted
endef

$(RUN)/plain.safetensors: | .venv/installed
	$(BIN)/latentia train stylegan2 $(DATA)/ffhq64_train.zip --out $(RUN)/generator \
		--config recipes/faces64/generator.toml --compile
	$(BIN)/latentia train encoder $(DATA)/ffhq64_train.zip --out $(RUN)/encoder \
		--model $(RUN)/generator --compile
	$(call directions,$(RUN)/encoder,$@,ffhq64_train)

# Gives the model $(1) its first four directions from the set $(3), and writes it to $(2).
define directions
	$(BIN)/latentia directions labels $(DATA)/$(3).zip --aligned --labels $(DATA)/$(3).csv \
		--fit smile=smiling --fit age --fit glasses=eyeglasses --fit pose=yaw \
		--hold smiling --hold age --hold eyeglasses --hold yaw --hold male --model $(1) --out $(2)
endef

# Trains the default model into $(LARGE)/painted, from faces64. Each stage resumes if stopped, and
# FLAGS go to each training run. GPU=1 starts from a larger, new generator instead.
faces256: SHARP = $(DATA)/omi512_train.zip $(MORE) --aligned $(FLAGS)
faces256: FACES = $(DATA)/ffhq128_train.zip $(SHARP)
faces256: $(LARGE)/plain.safetensors
	$(BIN)/latentia train encoder $(FACES) --out $(LARGE)/edits \
		--model $< --config recipes/faces256/edits.toml
	$(call directions,$(LARGE)/edits,$(LARGE)/edited.safetensors,ffhq128_train)
	$(call finish,$(LARGE),$(LARGE)/edited.safetensors,ffhq128_train)

ifdef GPU
$(LARGE)/plain.safetensors: | .venv/installed
	$(BIN)/latentia train stylegan2 $(FACES) --out $(LARGE)/projected \
		--config recipes/faces256/gpu/generator.toml
	$(BIN)/latentia train encoder $(FACES) --out $(LARGE)/projected-encoder \
		--model $(LARGE)/projected --config recipes/faces256/gpu/encoder.toml
	$(call directions,$(LARGE)/projected-encoder,$@,ffhq128_train)
else
$(LARGE)/plain.safetensors: | .venv/installed
	$(BIN)/latentia train stylegan2 $(FACES) --out $(LARGE)/generator128 \
		--model faces64 --config recipes/faces256/generator.toml
	$(BIN)/latentia train encoder $(SHARP) --out $(LARGE)/encoder \
		--model $(LARGE)/generator128 --config recipes/faces256/encoder.toml
	$(call directions,$(LARGE)/encoder,$@,ffhq128_train)
endif

faces64-scores: FOUR = --by smile=2 --by age=2 --by glasses=2 --by pose=2
faces64-scores: .venv/installed
	$(BIN)/latentia evaluate $(DATA)/ffhq64_test.zip --train $(DATA)/ffhq64_train.zip \
		--parts reconstruction,round_trip,generation --samples 2000 --mask top=0.25 $(FOUR) \
		--out $(RUN)/scores
	$(BIN)/latentia evaluate $(DATA)/ffhq64_test.zip --parts editing --limit 100 $(FOUR) --out $(RUN)/curves
	$(BIN)/python recipes/scores/score.py faces64 $(DATA)

faces256-scores: PAIRED = --aligned --limit 100 --parts reconstruction,round_trip --metrics mse,ssim \
	--by smile=2 --by age=2 --by glasses=2 --by pose=2
faces256-scores: .venv/installed
	for set in omi512_test ffhq128_test; do \
		$(BIN)/latentia evaluate $(DATA)/$$set.zip $(PAIRED) --out $(LARGE)/scores/$$set || exit; \
	done
	$(BIN)/latentia evaluate $(DATA)/ffhq64_test.zip --aligned --parts generation --size 64 --samples 2000 \
		--metrics frechet,precision,recall --out $(LARGE)/scores/samples
	$(SCORE_PHOTOS) ffhq128_test $(LARGE)/photos --last 100 --decoded

photo-scores: .venv/installed
	$(SCORE_PHOTOS) omi512_test $(LARGE)/photos
	$(SCORE_PHOTOS) ffhq128_test $(LARGE)/photos --last 250
	$(BIN)/python recipes/scores/sheet.py faces256 $(DATA)/omi512_test.zip docs/results/photos.jpg

faces256-study: .venv/installed
	$(BIN)/latentia study studies/manipulation-faces256.toml --data $(DATA) --out runs/studies

celeba-study: .venv/installed
	$(BIN)/latentia study studies/table2-celeba.toml --setting paper --data $(DATA) --out runs/studies

# The small setting of every study, into runs/studies. It resumes if stopped.
studies: .venv/installed $(RUN)/plain.safetensors runs/data/fashion_test.zip
	$(BIN)/python studies/figure1_gamma.py runs/studies/figure1-gamma.png
	for study in $(filter-out %.base.toml %-fashion.toml %-faces256.toml %-celeba.toml %/defaults.toml,$(wildcard studies/*.toml)); do \
		$(BIN)/latentia study $$study --data $(DATA) --out runs/studies || exit; \
	done
	$(BIN)/latentia study studies/comparison-fashion.toml --data runs/data --out runs/studies
	for set in faces flowers; do \
		$(BIN)/latentia study studies/defaults.toml --setting $$set --data $(DATA) --out runs/studies || exit; \
	done

# On a machine that does nothing else.
# PEERS lists folders with the originals' code, as PYTHONPATH does. benchmarks/peers.py names them.
benchmarks: .venv/installed
	THP_MEM_ALLOC_ENABLE=1 PYTHONPATH=$(PEERS) $(BIN)/python benchmarks/peers.py $(DATA)/ffhq64_train.zip
	$(BIN)/python benchmarks/release.py $(DATA)/ffhq64_train.zip
	$(BIN)/python benchmarks/cpu.py
	THP_MEM_ALLOC_ENABLE=1 $(BIN)/python benchmarks/gradients.py $(DATA)/ffhq64_train.zip
	$(BIN)/python benchmarks/scale.py $(DATA)/ffhq64_train.zip
	$(BIN)/python benchmarks/features.py
	$(BIN)/python benchmarks/editor.py
	$(BIN)/python benchmarks/shoot.py

benchmark-gpu: .venv/installed
	$(BIN)/python benchmarks/gpu.py

runs/data/fashion_test.zip: | .venv/installed
	$(BIN)/python studies/fashion_mnist.py runs/data

.venv/installed: pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[dev,diffusion,editor,scores]"
	touch $@
