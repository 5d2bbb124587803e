# A library for test/cluster/error_boundary_test.cpp. It holds the same object code for the error
# boundary as the extension does, and is installed in the tests' private PostgreSQL only.

PROBE_OBJS = $(BUILD)/test/boundary/probe.o $(BUILD)/src/pg/error.o
STAGE_GOALS += install-error-probe

$(BUILD)/error_probe.so: $(PROBE_OBJS)
	$(CXX) $(CXXFLAGS) -shared -o $@ $^

.PHONY: install-error-probe
install-error-probe: $(BUILD)/error_probe.so
	install -D $< '$(DESTDIR)$(pkglibdir)/error_probe.so'

-include $(BUILD)/test/boundary/probe.d
