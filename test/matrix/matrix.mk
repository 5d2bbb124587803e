# The tests on every supported major version of PostgreSQL.

VERSIONS ?= 14 15 16 17 18
# conda-forge's PostgreSQL names a compiler that is installed beside it.
ifdef PGXS
export PATH := $(PATH):$(bindir)
endif

.PHONY: test-matrix test-upgrade
test-matrix:
	@$(NEED) $(TEST_PACKAGES)
	@+MAKE='$(MAKE)' test/matrix/run-matrix '$(PG_CONFIG)' $(VERSIONS) 2>&1 | $(TALLY)

# pg_upgrade from PG_CONFIG's version to NEW_PG_CONFIG's.
test-upgrade:
	@+$(SUBMAKE) stage
	@+$(STAGED) $(MAKE) -s test-cluster FILTER='PgUpgrade.*' PG_CONFIG='$(NEW_PG_CONFIG)'
