# The test suites, and the rules that every program under test/ is built and run with.
# CONTRIBUTING.md describes the targets.

CORES := $(shell nproc)
# Cluster tests mostly wait, so more of them run at once than there are cores.
TEST_JOBS ?= $(shell echo $$((2 * $(CORES))))
FILTER ?= *
# An optional folder of extra schedule cases beside the checkout.
SCHEDULE_CASES ?= $(abspath $(firstword $(wildcard ../*/cases)))
ifneq ($(SCHEDULE_CASES),)
export SCHEDULE_CASES
endif

# Debian packages; %v stands for PostgreSQL's major version.
BUILD_PACKAGES = g++ libboost-dev libpq-dev postgresql-%v postgresql-server-dev-%v
TEST_PACKAGES += $(BUILD_PACKAGES) libgtest-dev libgmock-dev tzdata \
	postgresql-%v-cron postgresql-%v-partman
NEED = PG_CONFIG='$(PG_CONFIG)' test/scripts/install-packages

# Goals that follow $(NEED) go to a new make, which sees what was just installed.
SUBMAKE = $(MAKE) -s --no-print-directory $(if $(filter -j%,$(MAKEFLAGS)),,-j$(CORES))

# "$(STAGED) command" runs with a private copy of PostgreSQL that holds the current build, and
# "$(STAGED) $(WITH_CLUSTER) command" with a running cluster too. Both need the goal "stage".
STAGED = test/scripts/staged '$(PG_CONFIG)' $(BUILD)/install
WITH_CLUSTER = test/scripts/with-cluster
STAGE_GOALS += install

.PHONY: stage
stage: all
	@rm -rf $(BUILD)/install
	@$(MAKE) -s --no-print-directory $(STAGE_GOALS) DESTDIR='$(CURDIR)/$(BUILD)/install'

# Test programs are clients, so one build of them serves every server version.
TEST_BUILD = build/test
TEST_CXX ?= g++
TEST_CXXFLAGS = -std=c++20 -g1 -Wall -Wextra $(WERROR) -D_GLIBCXX_ASSERTIONS -Isrc -Itest
LIBPQ_CONFIG ?= $(firstword $(wildcard /usr/bin/pg_config) $(PG_CONFIG))
LIBPQ_CPPFLAGS = -isystem $(shell $(LIBPQ_CONFIG) --includedir)
LIBPQ_LIBS = $(foreach dir,$(shell $(LIBPQ_CONFIG) --libdir),-L$(dir) -Wl,-rpath,$(dir)) -lpq

test_objects = $(patsubst %.cpp,$(TEST_BUILD)/%.o,$(sort $(wildcard $(1))))
PURE_OBJS = $(call test_objects,src/schedule/*.cpp src/policy/*.cpp)
UNIT_OBJS = $(call test_objects,test/unit/*.cpp)
CLUSTER_OBJS = $(call test_objects,test/cluster/*.cpp)
HARNESS_OBJS = $(call test_objects,test/harness/*.cpp)
HARNESS = $(TEST_BUILD)/libharness.a
PRECOMPILED = $(TEST_BUILD)/precompiled.hpp
export CCACHE_SLOPPINESS = pch_defines,time_macros

$(TEST_BUILD)/%.o: %.cpp
	@mkdir -p $(@D)
	@echo "compiling $<"
	$(TEST_CXX) $(TEST_CXXFLAGS) $(OBJECT_FLAGS) -MMD -MP -c -o $@ $<

$(PRECOMPILED).gch: test/harness/precompiled.hpp
	@mkdir -p $(@D)
	cp $< $(PRECOMPILED)
	$(TEST_CXX) $(TEST_CXXFLAGS) -x c++-header -o $@ $(PRECOMPILED)

$(PURE_OBJS): OBJECT_FLAGS = -O1
$(HARNESS_OBJS): OBJECT_FLAGS = $(LIBPQ_CPPFLAGS)
$(UNIT_OBJS) $(CLUSTER_OBJS): OBJECT_FLAGS = -fpch-preprocess -I$(TEST_BUILD) -include precompiled.hpp
$(UNIT_OBJS) $(CLUSTER_OBJS): $(PRECOMPILED).gch

$(TEST_BUILD)/shim.so: test/harness/shim/shim.cpp test/harness/shim/controls.hpp
	@mkdir -p $(@D)
	$(TEST_CXX) $(TEST_CXXFLAGS) -O2 -fPIC -shared -o $@ $<

$(HARNESS): $(HARNESS_OBJS) | $(TEST_BUILD)/shim.so
	rm -f $@ && ar rcs $@ $^

# The recipe of a program whose prerequisites are its objects and then $(HARNESS).
LINK_WITH_HARNESS = $(TEST_CXX) -o $@ $^ $(LIBPQ_LIBS) -lgmock -lgtest -pthread

$(TEST_BUILD)/unit: $(UNIT_OBJS) $(PURE_OBJS)
	@mkdir -p $(@D)
	$(TEST_CXX) -o $@ $^ $(UNIT_LIBS) -lgmock -lgtest_main -lgtest -pthread

$(TEST_BUILD)/cluster: $(CLUSTER_OBJS) $(HARNESS)
	$(LINK_WITH_HARNESS)

-include $(wildcard $(TEST_BUILD)/*/*/*.d)

SUITES ?= unit regress cluster
TALLY = test/scripts/tally
needs_unit = $(TEST_BUILD)/unit
needs_regress = stage
needs_cluster = stage $(TEST_BUILD)/cluster
run_unit = test/scripts/run-unit $(TEST_BUILD)/unit '$(FILTER)'
run_regress = $(STAGED) $(WITH_CLUSTER) test/scripts/run-regress $(pg_regress) $(REGRESS)
run_cluster = $(STAGED) test/scripts/run-cluster $(TEST_BUILD)/cluster '$(FILTER)' $(TEST_JOBS)
pg_regress = $(dir $(PGXS))../test/regress/pg_regress

.PHONY: test test-unit test-regress test-cluster run-suites sanitize scratch scratch-stop
test:
	@$(NEED) $(TEST_PACKAGES)
	@+$(SUBMAKE) $(foreach suite,$(SUITES),$(needs_$(suite)))
	@+$(SUBMAKE) run-suites

test-unit test-regress test-cluster:
	@+$(SUBMAKE) test SUITES=$(@:test-%=%)

run-suites:
	@{ $(foreach suite,$(SUITES),$(run_$(suite)) || echo 'FAILED  the $(suite) suite';) } 2>&1 \
		| $(TALLY)

# The server is not instrumented, so it has to load the sanitizer's runtime before anything else.
sanitize:
	@$(NEED) $(TEST_PACKAGES)
	@+CRON_SERVER_PRELOAD="$$($(TEST_CXX) -print-file-name=libasan.so) libstdc++.so.6" \
		ASAN_OPTIONS=detect_leaks=0:detect_stack_use_after_return=0 \
		UBSAN_OPTIONS=print_stacktrace=1:halt_on_error=1 \
		$(SUBMAKE) test SUITES='$(filter-out unit,$(SUITES))' VARIANT=-sanitize \
		SANITIZE='-O1 -fno-omit-frame-pointer -fsanitize=address,undefined'

scratch: scratch-stop
	@+$(SUBMAKE) stage
	@test/scripts/scratch start $(STAGED) $(WITH_CLUSTER)

scratch-stop:
	@test/scripts/scratch stop

clean: scratch-stop
