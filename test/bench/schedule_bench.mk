# "make bench-schedules" times the schedule core beside libical, and then through SQL.
# BENCH_FLAGS goes to Google Benchmark.

SCHEDULE_BENCH = $(BUILD)/schedule_bench
# The core's objects are the library's own, so it is timed as it ships.
SCHEDULE_BENCH_OBJS = $(filter $(BUILD)/src/schedule/%,$(OBJS)) $(BUILD)/test/bench/schedule_bench.o

$(BUILD)/test/bench/schedule_bench.o: CPPFLAGS += -Itest
$(SCHEDULE_BENCH): $(SCHEDULE_BENCH_OBJS)
	$(CXX) -o $@ $^ -lbenchmark -lical -pthread

.PHONY: bench-schedules
bench-schedules:
	@$(NEED) $(BUILD_PACKAGES) libbenchmark-dev libical-dev
	@+$(SUBMAKE) $(SCHEDULE_BENCH) stage
	@$(SCHEDULE_BENCH) $(BENCH_FLAGS)
	@$(STAGED) $(WITH_CLUSTER) psql -X -q -v ON_ERROR_STOP=1 -f test/bench/schedule_bench.sql

-include $(BUILD)/test/bench/schedule_bench.d
