.PHONY: demo
demo:
	@$(NEED) $(BUILD_PACKAGES)
	@echo 'Building pg_cron_cpp.'
	@+$(SUBMAKE) stage
	@+$(SUBMAKE) -j1 run-demo

.PHONY: run-demo
run-demo:
	@$(STAGED) $(WITH_CLUSTER) demo/run
