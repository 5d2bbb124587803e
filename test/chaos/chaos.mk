# The long tests: "make chaos", "make soak" and "make test-patroni". CONTRIBUTING.md describes them.
# The short version of the first is one of the cluster tests.

WORKLOAD_OBJ = $(TEST_BUILD)/test/chaos/workload.o
LONG_TESTS = $(addprefix $(TEST_BUILD)/,chaos soak patroni)

$(TEST_BUILD)/cluster: $(TEST_BUILD)/test/chaos/chaos_test.o $(WORKLOAD_OBJ)

$(LONG_TESTS): $(TEST_BUILD)/%: $(TEST_BUILD)/test/chaos/%_test.o $(WORKLOAD_OBJ) $(HARNESS)
	$(LINK_WITH_HARNESS)

WITH_SEED = CHAOS_SEED=$(or $(SEED),$$(date +%s))

.PHONY: chaos soak test-patroni
chaos:
	@$(NEED) $(TEST_PACKAGES)
	@+$(SUBMAKE) stage $(TEST_BUILD)/chaos
	@$(WITH_SEED) CHAOS_FAULTS=$(or $(FAULTS),200) CHAOS_RUNS=$(or $(RUNS),100000) \
		$(STAGED) $(TEST_BUILD)/chaos

soak:
	@$(NEED) $(TEST_PACKAGES)
	@+$(SUBMAKE) stage $(TEST_BUILD)/soak
	@SOAK_RUNS=$(RUNS) $(STAGED) $(TEST_BUILD)/soak

# Debian's patroni and etcd-server are unpacked, as installing them would start their services.
PATRONI_ROOT = build/patroni
PATRONI_LIBRARIES = $(addprefix python3-,click dateutil etcd pkg-resources prettytable psutil \
	psycopg2 urllib3 yaml)

$(PATRONI_ROOT):
	rm -rf $@.new && mkdir -p $@.new
	cd $@.new && apt-get download -qq patroni etcd-server
	for package in $@.new/*.deb; do dpkg-deb -x $$package $@.new && rm $$package || exit; done
	mv $@.new $@

test-patroni:
	@$(NEED) $(TEST_PACKAGES) $(PATRONI_LIBRARIES)
	@+$(SUBMAKE) stage $(TEST_BUILD)/patroni $(PATRONI_ROOT)
	@$(WITH_SEED) $(STAGED) $(TEST_BUILD)/patroni
