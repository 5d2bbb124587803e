# Tries monitoring/ against Debian's exporter, Prometheus and promtool. Their packages are unpacked
# under build/, because installing them would start services on the machine.

MONITORING_TOOLS = build/monitoring

$(MONITORING_TOOLS):
	rm -rf $@.new && mkdir -p $@.new
	cd $@.new && apt-get download -qq prometheus prometheus-postgres-exporter
	cd $@.new && for package in *.deb; do dpkg-deb -x "$$package" . || exit; done
	mv $@.new $@

.PHONY: test-monitoring run-monitoring
test-monitoring:
	@$(NEED) $(BUILD_PACKAGES) curl
	@+$(SUBMAKE) stage $(MONITORING_TOOLS)
	@+$(SUBMAKE) run-monitoring

run-monitoring:
	@{ $(STAGED) $(WITH_CLUSTER) test/monitoring/run $(MONITORING_TOOLS)/usr/bin \
		|| echo 'FAILED  the monitoring suite'; } 2>&1 | $(TALLY)
