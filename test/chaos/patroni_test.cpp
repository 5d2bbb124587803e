// The workload on three servers under Patroni and etcd, on loopback, with synchronous replication.

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <filesystem>
#include <iostream>

#include "chaos/workload.hpp"
#include "harness/testing.hpp"

namespace cron::test {
namespace {

// Longer than the leader's lease, a rewind or a base backup.
constexpr Timeout kElection = 5 * kPatience;

// The socket is never closed, so that the kernel gives its port to nobody else. Servers can still
// listen there, as they set SO_REUSEADDR too.
std::string reserve_port() {
  const int holder = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  const int yes = 1;
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  socklen_t size = sizeof address;
  auto* any = reinterpret_cast<sockaddr*>(&address);
  if (setsockopt(holder, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes) != 0 ||
      bind(holder, any, size) != 0 || getsockname(holder, any, &size) != 0) {
    throw std::runtime_error("no free port");
  }
  return std::to_string(ntohs(address.sin_port));
}

// A program that runs as the servers' user, in a folder that goes with the stage. It does not
// outlive the test.
class Daemon {
 public:
  explicit Daemon(const std::string& name) : directory(Stage::current().path("clusters/" + name)) {
    checked(run(Stage::current().as_server_user({"mkdir", directory})));
  }
  Daemon(const Daemon&) = delete;
  Daemon& operator=(const Daemon&) = delete;
  ~Daemon() { stop(SIGKILL); }

  void start(Arguments command, const Environment& environment = {}) {
    command.insert(command.begin(), {"setpriv", "--pdeathsig", "KILL"});
    process_.emplace(Stage::current().as_server_user(command), environment, log_file());
  }

  void stop(int signal) {
    if (process_) process_->signal(signal);
    process_.reset();
  }

  std::string log_file() const { return directory + "/log"; }

  const std::string directory;

 private:
  std::optional<Process> process_;
};

struct Node {
  std::string name;
  std::string port = reserve_port();
  std::string api_port = reserve_port();
  Daemon patroni{name};
};

class Patroni : public testing::Test {
 protected:
  Patroni() {
    std::filesystem::copy("build/patroni", root, std::filesystem::copy_options::recursive);
    std::filesystem::copy("test/chaos/patroni.yml", root);
    checked(run({"chmod", "-R", "a+rX", root}));
    start_etcd();
    for (Node& node : nodes) start(node);
  }

  void TearDown() override {
    if (!HasFailure()) return;
    for (const Node& node : nodes)
      std::cout << run({"tail", "-vn40", node.patroni.log_file()}).output;
  }

  void start_etcd() {
    const std::string clients = "http://" + etcd_address;
    const std::string peers = "http://127.0.0.1:" + reserve_port();
    etcd.start({root + "/usr/bin/etcd", "--data-dir=" + etcd.directory + "/store",
                "--listen-client-urls=" + clients, "--advertise-client-urls=" + clients,
                "--listen-peer-urls=" + peers, "--initial-advertise-peer-urls=" + peers,
                "--initial-cluster=default=" + peers});
  }

  void start(Node& node) {
    const std::string& directory = node.patroni.directory;
    node.patroni.start({root + "/usr/bin/patroni", root + "/patroni.yml"},
                       {{"PYTHONPATH", root + "/usr/lib/python3/dist-packages"},
                        {"HOME", directory},
                        {"PATRONI_NAME", node.name},
                        {"PATRONI_ETCD3_HOST", etcd_address},
                        {"PATRONI_RESTAPI_LISTEN", "127.0.0.1:" + node.api_port},
                        {"PATRONI_RESTAPI_CONNECT_ADDRESS", "127.0.0.1:" + node.api_port},
                        {"PATRONI_POSTGRESQL_LISTEN", "127.0.0.1:" + node.port},
                        {"PATRONI_POSTGRESQL_CONNECT_ADDRESS", "127.0.0.1:" + node.port},
                        {"PATRONI_POSTGRESQL_BIN_DIR", Stage::current().path("bin")},
                        {"PATRONI_POSTGRESQL_DATA_DIR", directory + "/data"},
                        {"PATRONI_SUPERUSER_USERNAME", "postgres"},
                        {"PATRONI_SUPERUSER_PASSWORD", password},
                        {"PATRONI_REPLICATION_USERNAME", "replicator"},
                        {"PATRONI_REPLICATION_PASSWORD", password}});
  }

  // Of whichever node is the primary. A standby that is tried before it may yet lack the database.
  std::string conninfo(const Node& first) const {
    std::string hosts = "127.0.0.1";
    std::string ports = first.port;
    for (const Node& node : nodes) {
      hosts += ",127.0.0.1";
      ports += ',' + node.port;
    }
    return "host=" + hosts + " port=" + ports + " user=postgres password=" + password +
           " dbname=postgres target_session_attrs=read-write";
  }

  // Waits for a primary that has that many standbys, one of them synchronous.
  Node& await_primary(int standbys) {
    std::string port;
    const auto is_there = [&] {
      try {
        port = Connection(conninfo(nodes[0]))
                   .value(
                       "SELECT current_setting('port') FROM pg_stat_replication WHERE state = "
                       "'streaming' "
                       "HAVING count(*) = $1 AND bool_or(sync_state = 'sync')",
                       {standbys});
      } catch (const SqlError&) {
        // There is no primary yet.
      }
      return !port.empty();
    };
    if (!wait_until(is_there, kElection)) throw std::runtime_error("no primary was elected");
    return *std::find_if(nodes.begin(), nodes.end(),
                         [&](const Node& node) { return node.port == port; });
  }

  // First the standbys stop hearing from it, so that it dies with commits that they will never get.
  void lose(Node& primary, Workload& workload) {
    Connection server(conninfo(primary));
    const Rows senders = server.rows("SELECT pid FROM pg_stat_replication");
    for (const Row& sender : senders) kill(std::stoi(sender[0]), SIGSTOP);
    EXPECT_EVENTUALLY(server,
                      "SELECT count(*) > 0 FROM pg_stat_activity "
                      "WHERE backend_type LIKE 'pg_cron_cpp %' AND wait_event = 'SyncRep'",
                      "t");
    workload.ask_about_latest_runs();
    primary.patroni.stop(SIGKILL);
    kill(std::stoi(read_file(primary.patroni.directory + "/data/postmaster.pid")), SIGKILL);
    for (const Row& sender : senders) kill(std::stoi(sender[0]), SIGKILL);
  }

  std::string logs() const {
    std::string text;
    for (const Node& node : nodes) text += read_file(node.patroni.log_file());
    return text;
  }

  const std::string root = Stage::current().path("patroni");
  const std::string password =
      "p" + std::to_string(std::random_device()()) + std::to_string(std::random_device()());
  const std::string etcd_address = "127.0.0.1:" + reserve_port();
  Daemon etcd{"etcd"};
  std::array<Node, 3> nodes{{{"one"}, {"two"}, {"three"}}};
};

TEST_F(Patroni, LosesAndRepeatsNoConfirmedRun) {
  const std::uint32_t seed = number_from_environment("CHAOS_SEED", 1);
  std::cout << "seed " << seed << std::endl;
  Workload workload(conninfo(await_primary(2)), seed);
  const auto work = [&] {
    for (int i = 0; i < 10; ++i) workload.work_until(workload.finished_runs() + 200, 400);
  };

  for (const bool is_crash : {true, false, true}) {
    work();
    Node& old = await_primary(2);
    if (is_crash) {
      lose(old, workload);
    } else {
      old.patroni.stop(SIGTERM);
    }
    const Node& elected = await_primary(1);
    ASSERT_NE(elected.name, old.name);
    std::cout << (is_crash ? "failover" : "shutdown") << ": " << old.name << " to " << elected.name
              << std::endl;
    workload.reconnect();
    start(old);
  }
  work();
  await_primary(2);
  workload.wind_down();

  for (const std::string& breach : workload.audit(logs())) ADD_FAILURE() << breach;
  for (const auto& [name, count] : workload.counts()) std::cout << name << ": " << count << '\n';
  EXPECT_GT(workload.counts()["ends told to a waiter"], 0);
}

}  // namespace
}  // namespace cron::test
