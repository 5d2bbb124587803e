// The one exception that the schedule language throws.
#pragma once

#include <exception>
#include <string>
#include <utility>

namespace cron::schedule {

enum class ErrorKind {
  invalid,   // SQLSTATE 22023
  too_long,  // SQLSTATE 54000
};

// A refusal in PostgreSQL's three parts: what is wrong, the facts, and the remedy. The detail and
// the hint may be empty. Quoted text is in the encoding of the schedule that it came from.
class Error : public std::exception {
 public:
  Error(ErrorKind error_kind, std::string message, std::string detail = {}, std::string hint = {})
      : kind(error_kind),
        message_(std::move(message)),
        detail_(std::move(detail)),
        hint_(std::move(hint)) {}

  const char* what() const noexcept override { return message_.c_str(); }
  const std::string& message() const { return message_; }
  const std::string& detail() const { return detail_; }
  const std::string& hint() const { return hint_; }

  ErrorKind kind;

 private:
  std::string message_;
  std::string detail_;
  std::string hint_;
};

}  // namespace cron::schedule
