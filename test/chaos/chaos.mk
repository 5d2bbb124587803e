# "make chaos" runs jobs under random faults and audits the result. Its short version is one of the
# cluster tests.

WORKLOAD_OBJ = $(TEST_BUILD)/test/chaos/workload.o
CHAOS_OBJS = $(TEST_BUILD)/test/chaos/chaos_test.o $(WORKLOAD_OBJ)

$(TEST_BUILD)/cluster: $(CHAOS_OBJS)

$(TEST_BUILD)/chaos: $(CHAOS_OBJS) $(HARNESS)
	$(LINK_WITH_HARNESS)

.PHONY: chaos
chaos:
	@$(NEED) $(TEST_PACKAGES)
	@+$(SUBMAKE) stage $(TEST_BUILD)/chaos
	@CHAOS_SEED=$(or $(SEED),$$(date +%s)) CHAOS_FAULTS=$(or $(FAULTS),200) \
		CHAOS_RUNS=$(or $(RUNS),100000) $(STAGED) $(TEST_BUILD)/chaos
