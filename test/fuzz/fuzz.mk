# "make fuzz" runs the schedule parser and evaluator under libFuzzer, ASan and UBSan. The corpus, and
# any input that fails, are kept in build/fuzz.

FUZZ_SECONDS ?= 600
FUZZ_BUILD = build/fuzz
FUZZ_CXX = clang++ -std=c++20 -O1 -g1 -Isrc -Itest -D_GLIBCXX_ASSERTIONS \
	-fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all
FUZZ_OBJS = $(patsubst %.cpp,$(FUZZ_BUILD)/%.o,$(wildcard src/schedule/*.cpp test/fuzz/*.cpp))

$(FUZZ_BUILD)/%.o: %.cpp
	@mkdir -p $(@D)
	$(FUZZ_CXX) -MMD -MP -c -o $@ $<

$(FUZZ_BUILD)/schedule_fuzzer: $(FUZZ_OBJS)
	$(FUZZ_CXX) -o $@ $^

# An input's last 20 bytes choose the zone and the times. The seeds' words are the dictionary.
$(FUZZ_BUILD)/words: test/fuzz/seeds.txt
	@mkdir -p $(@D)/corpus
	awk '{ printf "%s%020d", $$0, NR > ("$(@D)/corpus/seed-" NR) }' $<
	grep -oE '[@;]?[A-Za-z_]+[=:]?' $< | sort -u | sed 's/.*/"&"/' >$@

.PHONY: fuzz
fuzz:
	@$(NEED) clang libclang-rt-dev libboost-dev
	@+$(SUBMAKE) $(FUZZ_BUILD)/schedule_fuzzer $(FUZZ_BUILD)/words
	$(FUZZ_BUILD)/schedule_fuzzer $(FUZZ_BUILD)/corpus -dict=$(FUZZ_BUILD)/words -max_len=300 \
		-timeout=10 -print_funcs=0 -max_total_time=$(FUZZ_SECONDS) -artifact_prefix=$(FUZZ_BUILD)/

-include $(FUZZ_OBJS:.o=.d)
