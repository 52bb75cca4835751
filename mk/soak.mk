# The long form of tests/faults and tests/fuzz. Each part is a target too: make soak-fuzz FUZZ_SECONDS=60
.PHONY: soak soak-faults soak-scale soak-threads soak-fuzz

FUZZ_SECONDS ?= 600
SOAK := SPILLWAY_SOAK=1 FUZZ_SECONDS=$(FUZZ_SECONDS)

soak:
	@$(MAKE) soak-faults
	@$(MAKE) soak-scale
	@$(MAKE) soak-threads
	@$(MAKE) soak-fuzz

soak-faults:
	@$(SOAK) $(MAKE) test TESTS='tests/faults --ignore tests/faults/test_scale.py -rP'
	@$(SOAK) $(MAKE) VARIANT=asan test TESTS=tests/faults/test_sweep.py

soak-scale:
	@$(SOAK) $(MAKE) test TESTS='tests/faults/test_scale.py -rP'

soak-threads:
	@$(MAKE) VARIANT=tsan test

soak-fuzz: all $(CONDA_ENV)/ready
	@$(MAKE) VARIANT=fuzz CC=clang CXX=clang++ build/fuzz/tools/fuzzer
	@$(SOAK) $(CONDA_ENV)/bin/python -m pytest -rP tests/fuzz -k libfuzzer

units: $(BUILD)/tools/replay $(BUILD)/tools/faulty

$(BUILD)/tools/faulty: $(PROGRAM) $(BUILD)/obj/tests/faults/faulty.c.o
$(BUILD)/tools/faulty: TOOL_FLAGS += -Wl,--wrap=sw_ctx_new,--wrap=main,--wrap=fsync

$(BUILD)/tools/replay: $(BUILD)/obj/tests/fuzz/replay.c.o
$(BUILD)/tools/replay $(BUILD)/tools/fuzzer: $(BUILD)/obj/tests/fuzz/target.c.o
$(BUILD)/tools/replay $(BUILD)/tools/fuzzer: TOOL_FLAGS += -Wl,--wrap=sw_checksum_holds
$(BUILD)/tools/fuzzer: TOOL_FLAGS += -fsanitize=fuzzer

$(BUILD)/tools/%: $(BUILD)/engine.a
	@mkdir -p $(@D)
	$(CC) $(COMMON) $(LDFLAGS) $(TOOL_FLAGS) -o $@ $(filter %.o,$^) $< $(LDLIBS)
