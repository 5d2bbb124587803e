# The benchmark against pg_cron. CONTRIBUTING.md lists its options.

BENCH_OBJS = $(filter-out %/schedule_bench.o,$(call test_objects,test/bench/*.cpp))

$(TEST_BUILD)/bench: $(BENCH_OBJS) $(HARNESS)
	$(LINK_WITH_HARNESS)

.PHONY: bench run-bench
bench:
	@$(NEED) $(TEST_PACKAGES)
	@+$(SUBMAKE) stage $(TEST_BUILD)/bench
	@+$(SUBMAKE) -j1 run-bench $(if $(ONLY),,bench-schedules)

run-bench:
	@$(STAGED) $(TEST_BUILD)/bench
