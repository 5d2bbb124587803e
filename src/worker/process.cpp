#include "worker/process.hpp"

#include "worker/parcel.hpp"

extern "C" {
#include <pgstat.h>
#include <postmaster/interrupt.h>
#include <storage/ipc.h>
#include <storage/sinval.h>
#include <tcop/tcopprot.h>
#include <utils/guc.h>
#include <utils/memutils.h>
}

namespace cron::worker {
namespace {

// A worker that has only just started keeps its slot, or starting workers would be all the work.
constexpr std::chrono::milliseconds kTimeSlice{100};
constexpr std::chrono::seconds kStatisticsDelay{1};

std::optional<pg::Error> fatal;
emit_log_hook_type previous_log_hook = nullptr;
bool has_statistics = false;

BackgroundWorker describe(const char* type, const char* function) {
  BackgroundWorker worker{};
  worker.bgw_flags = BGWORKER_SHMEM_ACCESS | BGWORKER_BACKEND_DATABASE_CONNECTION;
  worker.bgw_start_time = BgWorkerStart_RecoveryFinished;
  worker.bgw_restart_time = BGW_NEVER_RESTART;
  strlcpy(worker.bgw_name, type, sizeof(worker.bgw_name));
  strlcpy(worker.bgw_type, type, sizeof(worker.bgw_type));
  strlcpy(worker.bgw_library_name, "pg_cron_cpp", sizeof(worker.bgw_library_name));
  strlcpy(worker.bgw_function_name, function, sizeof(worker.bgw_function_name));
  return worker;
}

// A FATAL error passes no handler, so this is the only place to see it.
void watch_log(ErrorData* data) {
  if (data->elevel == FATAL && !fatal) pg::entry([&] { fatal.emplace(*data); });
  if (previous_log_hook != nullptr) previous_log_hook(data);
}

void leave_seat(int, Datum argument) {
  {
    const Board::Lock lock;
    reinterpret_cast<Seat*>(DatumGetPointer(argument))->vacate();
    board().wake_launcher();
  }
  ConditionVariableBroadcast(&board().progress);
}

Seat* claim_seat(Datum argument) {
  const Board::Lock lock;
  Seat& seat = board().seats.begin()[argument >> 32];
  if (seat.activity != Seat::Activity::starting || seat.generation != DatumGetUInt32(argument)) {
    return nullptr;
  }
  seat.pid = MyProcPid;
  seat.latch = MyLatch;
  return &seat;
}

}  // namespace

void register_launcher() {
  BackgroundWorker worker = describe("pg_cron_cpp launcher", "cron_launcher_main");
  worker.bgw_restart_time = 1;
  pg::call(RegisterBackgroundWorker, &worker);
}

BackgroundWorkerHandle* start_worker(std::size_t seat, std::uint32_t generation, WorkerKind kind) {
  BackgroundWorker worker = kind == WorkerKind::scheduler
                                ? describe("pg_cron_cpp scheduler", "cron_scheduler_main")
                                : describe("pg_cron_cpp executor", "cron_executor_main");
  worker.bgw_main_arg = seat << 32 | generation;
  worker.bgw_notify_pid = MyProcPid;
  return pg::call([&] {
    BackgroundWorkerHandle* handle = nullptr;
    MemoryContext previous = MemoryContextSwitchTo(TopMemoryContext);
    RegisterDynamicBackgroundWorker(&worker, &handle);
    MemoryContextSwitchTo(previous);
    return handle;
  });
}

void begin_process() {
  previous_log_hook = std::exchange(emit_log_hook, watch_log);
  pg::call([] {
    pqsignal(SIGTERM, die);
    pqsignal(SIGHUP, SignalHandlerForConfigReload);
    // A cancel would end a wait for a synchronous standby as though it had succeeded.
    pqsignal(SIGINT, [](SIGNAL_ARGS) { (void)postgres_signal_arg; });
    BackgroundWorkerUnblockSignals();
    MessageContext =
        AllocSetContextCreate(TopMemoryContext, "MessageContext", ALLOCSET_DEFAULT_SIZES);
  });
  MemoryContextSwitchTo(MessageContext);
}

Seat& take_seat(Datum argument) {
  Seat* seat = claim_seat(argument);
  if (seat == nullptr) proc_exit(0);
  pg::call(on_shmem_exit, leave_seat, PointerGetDatum(seat));
  attach_parcels();
  return *seat;
}

const std::optional<pg::Error>& fatal_error() {
  return fatal;
}

bool must_leave(Seat& seat, std::chrono::nanoseconds least_tenure) {
  int& wanted = board().yields[static_cast<std::size_t>(seat.kind)];
  if (!seat.dismissed && seat.may_yield && wanted > 0 &&
      steady_now() - seat.seated_at >=
          std::max<std::chrono::nanoseconds>(kTimeSlice, least_tenure)) {
    --wanted;
    seat.dismissed = true;
    if (seat.lane != nullptr) seat.lane->since = steady_now();
  }
  return seat.dismissed;
}

bool between_work() {
  MemoryContextSwitchTo(MessageContext);
  const bool reloads = ConfigReloadPending;
  pg::call([&] {
    MemoryContextReset(MessageContext);
    CHECK_FOR_INTERRUPTS();
    if (reloads) {
      ConfigReloadPending = false;
      ProcessConfigFile(PGC_SIGHUP);
    }
    if (catchupInterruptPending) ProcessCatchupInterrupt();
    pgstat_report_stat(false);
  });
  MemoryContextSwitchTo(MessageContext);
  return reloads;
}

void note_work_done() {
  has_statistics = true;
}

void sleep_for(std::chrono::nanoseconds span) {
  using std::chrono::milliseconds;
  span =
      std::min<std::chrono::nanoseconds>(span, has_statistics ? kStatisticsDelay : kLongestSleep);
  // A latch counts whole milliseconds, and a run should not be late by the rest of one.
  if (span < milliseconds(1)) {
    return pg_usleep(std::chrono::ceil<std::chrono::microseconds>(span).count());
  }
  // The kernel may add a thousandth to a timeout.
  const long whole = std::max<long>(std::chrono::floor<milliseconds>(span - span / 500).count(), 1);
  const int events = pg::call(WaitLatch, MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH,
                              whole, PG_WAIT_EXTENSION);
  ResetLatch(MyLatch);
  if ((events & WL_TIMEOUT) != 0 && span >= kStatisticsDelay &&
      std::exchange(has_statistics, false)) {
    pg::call(pgstat_report_stat, true);
  }
}

void override_setting(const char* name, const char* value) {
  pg::call([&] {
    // Some are newer than the oldest server.
    if (GetConfigOption(name, true, false) == nullptr) return;
    SetConfigOption(name, value, PGC_SUSET, PGC_S_OVERRIDE);
  });
}

}  // namespace cron::worker
