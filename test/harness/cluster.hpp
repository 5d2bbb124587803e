#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "harness/connection.hpp"
#include "harness/process.hpp"
#include "harness/stage.hpp"

namespace cron::test {

struct ShimControls;

using Settings = std::map<std::string, std::string>;

struct ClusterOptions {
  // The library is preloaded unless these set shared_preload_libraries.
  Settings settings{};
  Environment environment{};  // of the server
  bool shim = false;          // needed by set_clock, step_clock and set_flush_delay
  bool durable = false;       // keeps fsync on, which only a benchmark can tell
  bool start = true;
  Stage stage = Stage::current();
};

enum class Shutdown { kFast, kImmediate };

// A throwaway server that listens on a private socket only and trusts every role. Its superuser
// and first database are "postgres". It is stopped and removed even if the test is killed.
// Every method throws when it cannot do what it says.
class Cluster {
 public:
  explicit Cluster(ClusterOptions options = {});
  // A streaming standby, from a base backup. It starts with the primary's settings.
  static std::unique_ptr<Cluster> standby_of(Cluster& primary, ClusterOptions options = {});
  Cluster(const Cluster&) = delete;
  Cluster& operator=(const Cluster&) = delete;
  ~Cluster();

  void start();  // returns once it accepts connections
  void stop(Shutdown mode = Shutdown::kFast);
  void restart(Shutdown mode = Shutdown::kFast);
  void configure(const Settings& settings);    // for the next start or reload
  void reload(const Settings& settings = {});  // returns once new sessions see them
  // Kills one of the server's processes with SIGKILL, and waits out the crash recovery.
  void crash(int pid);
  void wait_until_ready();
  void promote();
  void wait_for_replay_of(Cluster& primary);

  Connection connect(const std::string& database = "postgres",
                     const std::string& user = "postgres") const;
  std::string conninfo(const std::string& database = "postgres",
                       const std::string& user = "postgres") const;
  // Runs psql, pg_dump or another of PostgreSQL's programs against this cluster.
  Outcome run(Arguments command, const std::string& input = {}) const;
  Environment client_environment() const;

  // The server's wall clock keeps ticking from where these put it. Sleeps are not cut short.
  void set_clock(std::chrono::system_clock::time_point now);
  void step_clock(std::chrono::microseconds step);
  void set_flush_delay(std::chrono::microseconds delay);

  std::string log() const;
  std::string log_tail(int lines = 60) const;
  int postmaster_pid() const { return postmaster_->pid(); }
  // Holds the socket and the log. The server can write there, and it goes with the cluster.
  const std::string& directory() const { return directory_; }
  std::string data_directory() const { return directory_ + "/data"; }
  const Stage& stage() const { return options_.stage; }

  // Called with each cluster just before it is removed.
  static inline std::function<void(const Cluster&)> before_removal;

 private:
  Cluster(ClusterOptions options, const Cluster* primary);
  void create_data_directory(const Cluster* primary);
  void map_shim_controls();
  ShimControls& shim_controls();
  Arguments server_command() const;
  void await(const std::string& what, const std::function<bool()>& condition) const;

  ClusterOptions options_;
  std::string directory_;
  std::shared_ptr<ShimControls> shim_controls_;
  std::optional<Process> postmaster_;
  Process janitor_;
};

}  // namespace cron::test
