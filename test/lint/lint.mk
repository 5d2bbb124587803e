# Formatting, GCC's and clang's warnings, and clang-tidy. A file is checked again only when it or
# one of its headers changes.

LINT_PACKAGES += clang clang-format clang-tidy shellcheck \
	libbenchmark-dev libclang-rt-dev libical-dev
LINT_SOURCES = $(shell find src test $(wildcard compat) -name '*.cpp')
LINT_HEADERS = $(shell find src test $(wildcard compat) -name '*.hpp')
LINT_SCRIPTS = $(shell grep -rlsE '^#!/bin/(ba)?sh' test demo compat .ci debian)
LINT_STAMPS = $(LINT_SOURCES:%.cpp=$(BUILD)/lint/%.ok)
LINT_FLAGS = -std=c++20 -Wall -Wextra -Werror -Itest $(PG_CPPFLAGS)

.PHONY: lint lint-format lint-scripts lint-sources format
lint:
	@$(NEED) $(TEST_PACKAGES) $(LINT_PACKAGES)
	@+$(SUBMAKE) -k -Otarget lint-format lint-scripts lint-sources

lint-format:
	clang-format --dry-run -Werror $(LINT_SOURCES) $(LINT_HEADERS)

lint-scripts:
	shellcheck --severity=warning $(LINT_SCRIPTS)

lint-sources: $(LINT_STAMPS)

$(BUILD)/lint/%.ok: %.cpp .clang-tidy test/.clang-tidy
	@mkdir -p $(@D)
	$(TEST_CXX) $(LINT_FLAGS) -fsyntax-only -MMD -MP -MT $@ -MF $(@:.ok=.d) $<
	clang-tidy --quiet $< -- $(LINT_FLAGS) -fno-caret-diagnostics
	@touch $@

# libFuzzer's headers come with clang.
$(BUILD)/lint/test/fuzz/%.ok: TEST_CXX = clang++

format:
	clang-format -i $(LINT_SOURCES) $(LINT_HEADERS)

-include $(wildcard $(BUILD)/lint/*/*/*.d $(BUILD)/lint/*/*/*/*.d)
