# P_E against rate, for every scheme and detector. Copy this folder and change what you like.
#
#     make -j COVERS=covers/ SCHEMES="hill wow+stc" RATES="0.2 0.4" DETECTORS="srm spam+svm"
#
# Run it again to resume, or to add to the lists. Use one OUT for each COVERS and PREPARE.

COVERS    =
SCHEMES   = hill wow
RATES     = 0.1 0.2 0.4
DETECTORS = srmq1
SPLITS    = 0 1 2
OUT       = output
# Options for steg-prepare, such as --grey --resize 256.
PREPARE   =
PYTHON    = python3

# The options that a word in a scheme's name stands for, as in hill+stc.
options.stc       = --coder stc
options.cluster   = --cluster
options.chroma    = --chroma
options.siuniward = --quality 75 --pairs

SHELL       := bash
.SHELLFLAGS := -o pipefail -c
MAKEFLAGS   += --no-builtin-rules
.DELETE_ON_ERROR:
.SECONDARY:
.SECONDEXPANSION:
.PHONY: all scores FORCE

HERE := $(dir $(lastword $(MAKEFILE_LIST)))
# The tools use every core, unless make -j does.
steg = steg-$1$(if $(filter -j%,$(MAKEFLAGS)), -j 1)

# The stem of each rule below is SCHEME/RATE/DETECTOR/SPLIT, or the start of that.
field   = $(word $1,$(subst /, ,$*))
scheme  = $(call field,1)
rate    = $(call field,2)
set     = $(firstword $(subst +, ,$(call field,3)))
learner = $(word 2,$(subst +, ,$(call field,3)) ensemble)
split   = $(call field,4)
method  = $(firstword $(subst +, ,$(scheme)))
options = $(options.$(method)) $(foreach name,$(wordlist 2,9,$(subst +, ,$(scheme))),\
              $(or $(options.$(name)),$(error +$(name) stands for no options)))
# All runs share the covers' features, except where these depend on the scheme:
# siuniward makes its own covers, and maxsrmd2 weighs them by the scheme's costs.
makes_covers = $(filter siuniward,$(method))
knows_costs  = $(filter maxsrmd2,$(set))
costs_and_covers = --cost $(method) --rate $(rate) --label cover $(covers)

covers := $(if $(PREPARE),$(OUT)/covers.tar,$(COVERS))
scores := $(foreach s,$(SCHEMES),$(foreach r,$(RATES),$(foreach d,$(DETECTORS),\
              $(SPLITS:%=$(OUT)/scores/$s/$r/$d/%.json))))

all: $(OUT)/table.md $(OUT)/plot.svg
	@cat $<

scores: $(scores)

$(OUT)/table.md $(OUT)/plot.svg: $(scores) FORCE
	@$(PYTHON) $(HERE)report.py $@ $(scores)

# This file changes when the covers' names or PREPARE do, and then all is made anew.
$(OUT)/covers.txt: FORCE
	$(if $(COVERS),,$(error name the covers: make COVERS=folder))
	@mkdir -p $(@D)
	@{ echo '$(PREPARE)' && cd $(COVERS) && pwd -P && find -L . -type f | LC_ALL=C sort; } > $@.new
	@if cmp -s $@.new $@; then rm $@.new; else mv $@.new $@; fi

$(OUT)/covers.tar: $(OUT)/covers.txt
	$(call steg,prepare) $(PREPARE) $(COVERS) -o $@

$(OUT)/stegos/%.tar: $(OUT)/covers.txt $(if $(PREPARE),$(covers))
	@mkdir -p $(@D)
	$(call steg,embed) -m $(method) --rate $(rate) $(strip $(options)) $(covers) -o $@

$(OUT)/features/covers/%.tar: $(OUT)/covers.txt $(if $(PREPARE),$(covers))
	@mkdir -p $(@D)
	$(call steg,features) -m $* --label cover $(covers) -o $@

$(OUT)/features/%.tar: $(OUT)/stegos/$$(*D).tar
	@mkdir -p $(@D)
	$(call steg,features) -m $(set) $(if $(knows_costs),$(costs_and_covers) )$< -o $@

features = $(OUT)/features/$(scheme)/$(rate)/$(set).tar \
           $(if $(makes_covers)$(knows_costs),,$(OUT)/features/covers/$(set).tar)

$(OUT)/scores/%.json: $$(features)
	@mkdir -p $(@D)
	$(call steg,train) -m $(learner) --subset train --split-seed $(split) $^ -o $(@:.json=.model)
	$(call steg,detect) --model $(@:.json=.model) --subset test --split-seed $(split) $^ \
	    | steg-score -o $@
