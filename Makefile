EXTENSION = pg_cron_cpp
EXTVERSION = 0.1.0

MODULE_big = pg_cron_cpp
OBJS = $(patsubst %.cpp,%.o,$(sort $(wildcard src/*/*.cpp)))
DATA_built = sql/$(EXTENSION)--$(EXTVERSION).sql
REGRESS = $(sort $(basename $(notdir $(wildcard expected/*.out))))

PG_CONFIG ?= pg_config
PG_CPPFLAGS = -Isrc -isystem $(includedir_server) -isystem $(includedir) -MMD -MP
PG_CXXFLAGS = -std=c++20 -Wextra -fvisibility=hidden $(WERROR)
SHLIB_LINK = -lstdc++ $(libpq)
EXTRA_CLEAN = $(OBJS:.o=.d)

# The server's JIT cannot inline C++ that relies on exceptions.
override with_llvm = no
include $(shell $(PG_CONFIG) --pgxs)

$(DATA_built): $(sort $(wildcard sql/extension/*.sql))
	cat $^ > $@

-include $(OBJS:.o=.d)
