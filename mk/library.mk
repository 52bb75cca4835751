# libspillway, and the Python package around it. Both come from the objects that the program is linked from.
.PHONY: library python

VERSION := $(shell sed -n 's/.*SW_VERSION "\(.*\)"/\1/p' core/version.h)
SONAME := libspillway.so.0
PYTHON ?= /usr/bin/python3
OBJCOPY ?= objcopy

library: $(BUILD)/$(SONAME) $(BUILD)/libspillway.a

$(BUILD)/$(SONAME): $(call objects,api) $(BUILD)/engine.a api/exports.map
	$(CC) -shared $(COMMON) $(LDFLAGS) -Wl,-soname,$(SONAME),--version-script=api/exports.map,--exclude-libs,ALL \
		-o $@ $(filter-out %.map,$^) $(LDLIBS)
	@ln -sf $(SONAME) $(BUILD)/libspillway.so

# One object, in which all but the public names are local.
$(BUILD)/libspillway.a: $(call objects,api) $(BUILD)/engine.a
	$(LD) -r --force-group-allocation -o $(BUILD)/obj/spillway.o $^
	$(OBJCOPY) --localize-hidden $(BUILD)/obj/spillway.o
	$(OBJCOPY) --wildcard --keep-global-symbol='sw_*' $(BUILD)/obj/spillway.o
	@rm -f $@
	@$(AR) qcs $@ $(BUILD)/obj/spillway.o

# The package, ready for PYTHONPATH=build/python. Its sources are links, so an edit needs no build.
PACKAGE := $(BUILD)/python/spillway
PACKAGE_FILES := $(patsubst python/%,$(BUILD)/python/%,$(shell find python/spillway -name '*.py' -o -name py.typed)) \
	$(PACKAGE)/$(SONAME) $(PACKAGE)/libcapsule.so $(PACKAGE)/spillway-program

python: $(PACKAGE_FILES) $(PACKAGE)/_methods.pyi
	@find $(PACKAGE) -xtype l -delete

$(PACKAGE)/%: python/spillway/%
	@mkdir -p $(@D) && ln -sfr $< $@

$(PACKAGE)/$(SONAME): $(BUILD)/$(SONAME)
	@mkdir -p $(@D) && ln -sfr $< $@

$(PACKAGE)/spillway-program: $(BUILD)/spillway
	@mkdir -p $(@D) && ln -sfr $< $@

$(PACKAGE)/libcapsule.so: $(BUILD)/obj/python/capsule.c.o
	@mkdir -p $(@D)
	$(CC) -shared $(LDFLAGS) -o $@ $<

$(PACKAGE)/_methods.pyi: python/write_stubs.py $(BUILD)/spillway
	@mkdir -p $(@D)
	$(BUILD)/spillway functions --json | $(PYTHON) $< $(@D)

.PHONY: test-python lint-types

test-python: all library python $(CONDA_ENV)/ready
	@PYTHONPATH=$(abspath $(BUILD)/python) $(CONDA_ENV)/bin/python -m pytest $(or $(TESTS),tests/python)

lint-types: python $(CONDA_ENV)/ready
	@MYPYPATH=$(BUILD)/python $(CONDA_ENV)/bin/mypy --no-error-summary --cache-dir $(BUILD)/mypy -p spillway
