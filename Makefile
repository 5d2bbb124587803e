EXTENSION = pg_cron_cpp
EXTVERSION = 0.1.0

PG_CONFIG ?= pg_config
PGXS := $(wildcard $(shell $(PG_CONFIG) --pgxs 2>/dev/null))
# Each PostgreSQL installation has its own objects.
BUILD := build/pg-$(firstword $(shell $(PG_CONFIG) 2>/dev/null | cksum))$(VARIANT)

MODULE_big = pg_cron_cpp
OBJS = $(patsubst %.cpp,$(BUILD)/%.o,$(sort $(wildcard src/*/*.cpp src/*/*/*.cpp)))
DATA_built = sql/$(EXTENSION)--$(EXTVERSION).sql
DATA = $(filter-out $(DATA_built),$(wildcard sql/$(EXTENSION)--*.sql))
REGRESS = $(sort $(basename $(notdir $(wildcard expected/*.out))))
ENCODING = UTF8

PG_CPPFLAGS = -DCRON_VERSION=\"$(EXTVERSION)\" -Isrc -isystem $(includedir_server) -isystem $(includedir)
PG_CXXFLAGS = -std=c++20 -Wextra -fvisibility=hidden $(WERROR) $(SANITIZE)
SHLIB_LINK = -lstdc++ $(libpq) $(SANITIZE)
EXTRA_CLEAN = build

# The server's JIT cannot inline C++ that relies on exceptions.
override with_llvm = no
ifdef PGXS
include $(PGXS)
else
# "make test" and "make demo" still work: they install PostgreSQL first.
all install installcheck:
	$(error PGXS not found: install PostgreSQL's server development files, or set PG_CONFIG)
endif

$(BUILD)/%.o: %.cpp $(EXTENSION).control
	@mkdir -p $(@D)
	$(CXX) $(CXXFLAGS) $(CPPFLAGS) -MMD -MP -c -o $@ $<

# Links again when the set of objects changes, as it does with PG_CONFIG.
$(shlib): build/objects
build/objects: FORCE
	@mkdir -p $(@D) && echo $(OBJS) | cmp -s - $@ || echo $(OBJS) > $@
.PHONY: FORCE

$(DATA_built): $(sort $(wildcard sql/extension/*.sql))
	@mkdir -p $(@D)
	cat $^ </dev/null >$@

-include $(OBJS:.o=.d) test/test.mk test/*/*.mk compat/*.mk demo/*.mk
