#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace cron::test {

using Arguments = std::vector<std::string>;
using Environment = std::map<std::string, std::string>;

struct Outcome {
  int status = 0;  // the exit status, or 128 plus the signal
  std::string output;
  std::string errors;
};

// A child process in a session of its own. The destructor closes its input and waits for it.
class Process {
 public:
  // With a log file, both output streams are appended to it.
  explicit Process(const Arguments& arguments, const Environment& environment = {},
                   const std::optional<std::string>& log_file = {});
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  pid_t pid() const { return pid_; }
  bool running();
  void signal(int number);
  void write(const std::string& input) const;
  std::string output() const;  // so far
  Outcome finish();            // closes its input and waits

 private:
  void reap(int options);
  void close_input();

  pid_t pid_ = 0;
  int input_ = -1;
  int output_ = -1;
  int errors_ = -1;
  std::optional<int> status_;
};

Outcome run(const Arguments& arguments, const Environment& environment = {},
            const std::string& input = {});

// The output of a command that succeeded; otherwise throws its errors.
std::string checked(const Outcome& outcome);

std::string read_file(const std::string& path);

}  // namespace cron::test
