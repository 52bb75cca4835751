# VARIANT picks the flags and the folder: release builds in build/, the others in build/VARIANT/.
VARIANT ?= release
BUILD := build$(if $(filter release,$(VARIANT)),,/$(VARIANT))

FLAGS_release := -O3 -g1
FLAGS_asan := -O1 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all -DSW_SANITIZED
FLAGS_tsan := -O1 -g1 -fsanitize=thread -DSW_SANITIZED
FLAGS_fuzz := $(FLAGS_asan) -fsanitize=fuzzer-no-link -DFUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION

PACKAGES := liburing libzstd libxxhash inih jansson libpcre2-8 libutf8proc snappy liblz4 libbrotlidec libisal uuid
CPPFLAGS += -I. -D_GNU_SOURCE
# Fused multiply-add would make a result depend on the CPU.
COMMON := $(FLAGS_$(VARIANT)) -Wall -Wextra -Werror -fPIC -fvisibility=hidden -ffp-contract=off \
	-fno-math-errno -fno-trapping-math -fno-strict-aliasing -pthread
LDLIBS += -Wl,--as-needed $(shell pkg-config --libs $(PACKAGES)) -lstdc++ -lm
# Loading these would be a quarter of a small job's time, so the program takes in those that have an archive.
BUILT_IN ?= $(if $(filter release,$(VARIANT)),uring zstd inih jansson pcre2-8 utf8proc snappy lz4 brotlidec \
	brotlicommon uuid stdc++)
BUILT_IN_LIBS = $(if $(BUILT_IN),-static-libgcc) \
	$(wildcard $(foreach name,$(BUILT_IN),$(shell $(CC) -print-file-name=lib$(name).a)))

LAYERS := $(wildcard core io spill exec planner config runner api)
objects = $(patsubst %,$(BUILD)/obj/%.o,$(sort $(shell find $(1) -name '*.c' -o -name '*.cc')))
ENGINE := $(call objects,$(LAYERS))
PROGRAM := $(if $(wildcard cmd),$(call objects,cmd))
UNITS := $(patsubst tests/unit/%.c,$(BUILD)/unit/%,$(wildcard tests/unit/test_*.c))

.PHONY: all units clean
.SECONDARY:
all: $(BUILD)/spillway
units: $(UNITS)

$(BUILD)/spillway-dynamic: override BUILT_IN :=
$(BUILD)/spillway $(BUILD)/spillway-dynamic: $(PROGRAM) $(BUILD)/engine.a
	$(CC) $(COMMON) $(LDFLAGS) -o $@ $^ $(BUILT_IN_LIBS) $(LDLIBS)

$(BUILD)/engine.a: $(ENGINE)
	@rm -f $@
	@$(AR) qcs $@ $^

$(BUILD)/unit/%: $(BUILD)/obj/tests/unit/%.c.o $(BUILD)/engine.a
	@mkdir -p $(@D)
	$(CC) $(COMMON) $(LDFLAGS) -o $@ $^ $(LDLIBS) -lcmocka

$(BUILD)/obj/%.c.o: %.c
	@mkdir -p $(@D)
	$(CC) -std=gnu11 $(CPPFLAGS) $(COMMON) $(CFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/obj/%.cc.o: %.cc
	@mkdir -p $(@D)
	$(CXX) -std=c++17 -fno-exceptions $(CPPFLAGS) $(COMMON) $(CXXFLAGS) -MMD -MP -c -o $@ $<

clean:
	rm -rf build

include mk/setup.mk
-include $(filter-out mk/setup.mk,$(sort $(wildcard mk/*.mk)))
-include $(if $(wildcard $(BUILD)/obj),$(shell find $(BUILD)/obj -name '*.d'))
