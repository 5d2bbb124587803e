#include "harness/cluster.hpp"

#include <fcntl.h>
#include <libpq-fe.h>
#include <sys/mman.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <fstream>
#include <stdexcept>

#include "harness/shim/controls.hpp"

namespace cron::test {
namespace {

using std::chrono::microseconds;

// Waits for the end of its input, which comes when the test lets go of it or dies.
constexpr const char* kJanitor = R"(
  read -r _
  "$0" stop -s -m immediate -D "$1/data"
  rm -rf "$1")";

std::string make_directory(const Stage& stage) {
  std::string path =
      checked(run(stage.as_server_user({"mktemp", "-d", stage.path("clusters/XXXXXX")})));
  path.pop_back();
  return path;
}

// The quoting of both postgresql.conf and connection strings.
std::string quote(const std::string& text) {
  std::string quoted = "'";
  for (const char each : text) {
    if (each == '\'' || each == '\\') quoted += '\\';
    quoted += each;
  }
  return quoted + "'";
}

}  // namespace

Cluster::Cluster(ClusterOptions options) : Cluster(std::move(options), nullptr) {}

std::unique_ptr<Cluster> Cluster::standby_of(Cluster& primary, ClusterOptions options) {
  return std::unique_ptr<Cluster>(new Cluster(std::move(options), &primary));
}

Cluster::Cluster(ClusterOptions options, const Cluster* primary)
    : options_(std::move(options)),
      directory_(make_directory(stage())),
      janitor_(
          stage().as_server_user({"sh", "-c", kJanitor, stage().path("bin/pg_ctl"), directory_})) {
  create_data_directory(primary);
  configure({{"unix_socket_directories", directory_}, {"fsync", options_.durable ? "on" : "off"}});
  configure(options_.settings);
  if (options_.shim) map_shim_controls();
  if (options_.start) start();
}

Cluster::~Cluster() {
  if (before_removal && postmaster_) before_removal(*this);
  if (postmaster_) postmaster_->signal(SIGQUIT);
  postmaster_.reset();
}

void Cluster::create_data_directory(const Cluster* primary) {
  if (primary != nullptr) {
    checked(test::run(
        stage().as_server_user({stage().path("bin/pg_basebackup"), "-d", primary->conninfo(), "-D",
                                data_directory(), "-R", "--checkpoint=fast", "--no-sync"})));
    return;
  }
  checked(
      test::run(stage().as_server_user({"cp", "-a", stage().path("template"), data_directory()})));
  configure({{"shared_preload_libraries", "pg_cron_cpp"}, {"log_line_prefix", "%m [%p] %b: "}});
}

Arguments Cluster::server_command() const {
  Environment environment = options_.environment;
  std::string& preload = environment["LD_PRELOAD"];
  if (const char* first = std::getenv("CRON_SERVER_PRELOAD")) preload = first + (" " + preload);
  if (options_.shim) {
    preload += " " + stage().path("shim.so");
    environment[kShimControlsVariable] = directory_ + "/shim";
  }
  Arguments command{"env"};
  for (const auto& [name, value] : environment) command.push_back(name + "=" += value);
  command.insert(command.end(), {stage().path("bin/postgres"), "-D", data_directory()});
  return stage().as_server_user(command);
}

void Cluster::start() {
  if (postmaster_ && postmaster_->running()) throw std::logic_error("the server is running");
  postmaster_.emplace(server_command(), Environment{}, directory_ + "/server.log");
  wait_until_ready();
}

void Cluster::stop(Shutdown mode) {
  postmaster_->signal(mode == Shutdown::kFast ? SIGINT : SIGQUIT);
  await("stop", [this] { return !postmaster_->running(); });
}

void Cluster::restart(Shutdown mode) {
  stop(mode);
  start();
}

void Cluster::configure(const Settings& settings) {
  std::ofstream file(data_directory() + "/postgresql.conf", std::ios::app);
  for (const auto& [name, value] : settings) file << name << " = " << quote(value) << '\n';
}

void Cluster::reload(const Settings& settings) {
  configure(settings);
  const auto loaded_at = [this] { return connect().value("SELECT pg_conf_load_time()"); };
  const std::string before = loaded_at();
  postmaster_->signal(SIGHUP);
  await("reload", [&] { return loaded_at() != before; });
}

void Cluster::crash(int pid) {
  const std::size_t seen = log().size();
  if (pid <= 0 || kill(pid, SIGKILL) != 0) {
    throw std::runtime_error("no process " + std::to_string(pid));
  }
  await("notice the crash",
        [&] { return log().find("reinitializing", seen) != std::string::npos; });
  wait_until_ready();
}

void Cluster::wait_until_ready() {
  await("accept connections", [this] {
    if (!postmaster_->running()) throw std::runtime_error("the server exited:\n" + log_tail());
    return PQping(conninfo().c_str()) == PQPING_OK;
  });
}

void Cluster::promote() {
  if (connect().value("SELECT pg_promote()") != "t") {
    throw std::runtime_error("the standby was not promoted:\n" + log_tail());
  }
}

void Cluster::wait_for_replay_of(Cluster& primary) {
  const std::string position = primary.connect().value("SELECT pg_current_wal_flush_lsn()");
  Connection standby = connect();
  await("catch up",
        [&] { return standby.value("SELECT pg_last_wal_replay_lsn() >= $1", {position}) == "t"; });
}

void Cluster::await(const std::string& what, const std::function<bool()>& condition) const {
  if (wait_until(condition, 2 * kPatience)) return;
  throw std::runtime_error("the server did not " + what + ":\n" + log_tail());
}

Connection Cluster::connect(const std::string& database, const std::string& user) const {
  return Connection(conninfo(database, user));
}

std::string Cluster::conninfo(const std::string& database, const std::string& user) const {
  return "host=" + quote(directory_) + " dbname=" + quote(database) + " user=" + quote(user);
}

Outcome Cluster::run(Arguments command, const std::string& input) const {
  command.at(0) = stage().path("bin/" + command.at(0));
  return test::run(command, client_environment(), input);
}

Environment Cluster::client_environment() const {
  return {{"PGHOST", directory_}, {"PGUSER", "postgres"}, {"PGDATABASE", "postgres"}};
}

void Cluster::map_shim_controls() {
  constexpr std::size_t kSize = sizeof(ShimControls);
  const int file = open((directory_ + "/shim").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0644);
  void* memory = ftruncate(file, kSize) == 0
                     ? mmap(nullptr, kSize, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)
                     : MAP_FAILED;
  close(file);
  if (memory == MAP_FAILED) throw std::runtime_error("cannot map the shim's controls");
  shim_controls_.reset(static_cast<ShimControls*>(memory),
                       [](ShimControls* mapped) { munmap(mapped, kSize); });
}

ShimControls& Cluster::shim_controls() {
  if (!shim_controls_) throw std::logic_error("this needs a cluster made with .shim = true");
  return *shim_controls_;
}

void Cluster::set_clock(std::chrono::system_clock::time_point now) {
  const auto offset = now - std::chrono::system_clock::now();
  shim_controls().clock_offset_us = std::chrono::ceil<microseconds>(offset).count();
}

void Cluster::step_clock(microseconds step) {
  shim_controls().clock_offset_us += step.count();
}

void Cluster::set_flush_delay(microseconds delay) {
  shim_controls().flush_delay_us = delay.count();
}

std::string Cluster::log() const {
  return read_file(directory_ + "/server.log");
}

std::string Cluster::log_tail(int lines) const {
  return test::run({"tail", "-n", std::to_string(lines), directory_ + "/server.log"}).output;
}

}  // namespace cron::test
