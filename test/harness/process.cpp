#include "harness/process.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <stdexcept>
#include <system_error>

namespace cron::test {
namespace {

int must(int result, const std::string& what) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), what);
  return result;
}

std::string read_all(int file) {
  std::string text;
  std::array<char, 65536> buffer{};
  while (true) {
    const ssize_t size = pread(file, buffer.data(), buffer.size(), static_cast<off_t>(text.size()));
    if (size <= 0) return text;
    text.append(buffer.data(), size);
  }
}

int open_output(const std::optional<std::string>& path) {
  const int file = path ? open(path->c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0644)
                        : memfd_create("output", MFD_CLOEXEC);
  must(fcntl(must(file, "open"), F_SETFL, O_APPEND), "fcntl");
  return file;
}

pid_t spawn(Arguments arguments, const std::array<int, 3>& streams) {
  std::vector<char*> argv;
  for (std::string& argument : arguments) argv.push_back(argument.data());
  argv.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (int i = 0; i < 3; ++i) posix_spawn_file_actions_adddup2(&actions, streams.at(i), i);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);

  pid_t pid = 0;
  const int error = posix_spawnp(&pid, argv[0], &actions, &attributes, argv.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw std::system_error(error, std::generic_category(), arguments[0]);
  return pid;
}

}  // namespace

Process::Process(const Arguments& arguments, const Environment& environment,
                 const std::optional<std::string>& log_file)
    : output_(open_output(log_file)), errors_(open_output(log_file)) {
  Arguments command{"env"};
  for (const auto& [name, value] : environment) command.push_back(name + "=" += value);
  command.insert(command.end(), arguments.begin(), arguments.end());

  // Unlike a pipe, a socket can be written to without the risk of SIGPIPE.
  std::array<int, 2> ends{};
  must(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), "socketpair");
  input_ = ends[1];
  pid_ = spawn(command, {ends[0], output_, errors_});
  close(ends[0]);
}

Process::~Process() {
  close_input();
  reap(0);
  close(output_);
  close(errors_);
}

bool Process::running() {
  reap(WNOHANG);
  return !status_;
}

void Process::signal(int number) {
  if (running()) kill(pid_, number);
}

void Process::write(const std::string& input) const {
  send(input_, input.data(), input.size(), MSG_NOSIGNAL);
}

std::string Process::output() const {
  return read_all(output_);
}

Outcome Process::finish() {
  close_input();
  reap(0);
  return {status_.value_or(-1), output(), read_all(errors_)};
}

void Process::reap(int options) {
  int status = 0;
  if (status_ || TEMP_FAILURE_RETRY(waitpid(pid_, &status, options)) != pid_) return;
  status_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

void Process::close_input() {
  if (input_ >= 0) close(input_);
  input_ = -1;
}

Outcome run(const Arguments& arguments, const Environment& environment, const std::string& input) {
  Process process(arguments, environment);
  process.write(input);
  return process.finish();
}

std::string checked(const Outcome& outcome) {
  if (outcome.status == 0) return outcome.output;
  throw std::runtime_error("command failed with status " + std::to_string(outcome.status) + ":\n" +
                           outcome.errors + outcome.output);
}

std::string read_file(const std::string& path) {
  const int file = must(open(path.c_str(), O_RDONLY | O_CLOEXEC), path);
  std::string text = read_all(file);
  close(file);
  return text;
}

}  // namespace cron::test
