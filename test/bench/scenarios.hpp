// Each scenario makes its own servers and prints its figures.
#pragma once

#include "bench/server.hpp"

namespace cron::bench {

// The faster of pg_cron's two modes, measured once.
Product peer();

void small_burst();
void large_bursts();
void slow_disk();
void steady_load();
void lateness();
void request_latency();
void at_rest();
void creation();
void calls();
void history();
void long_flow();

}  // namespace cron::bench
