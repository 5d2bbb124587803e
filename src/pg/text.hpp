// Text and JSON in the database's encoding.
#pragma once

#include "pg/error.hpp"
#include "policy/types.hpp"

namespace cron::pg {

// At most `bytes` long, cut between characters.
std::string clipped(std::string text, std::size_t bytes);

// With a question mark for each byte outside ASCII.
std::string ascii_only(std::string text);

// Text from another database: ASCII only, if this database cannot hold it. Needs a transaction.
std::string import_text(std::string text, int encoding);

policy::Json parse_json(const std::string& text);
std::string json_text(const policy::Json& json);

// A JSON string, with its quotes.
std::string json_string(const std::string& text);

// Builds the text of a JSON object.
class JsonObject {
 public:
  // `value` is JSON text.
  JsonObject& add_json(const std::string& key, const std::string& value);
  JsonObject& add(const std::string& key, std::string_view text);
  JsonObject& add(const std::string& key, std::int64_t number);
  JsonObject& add(const std::string& key, Instant time);
  JsonObject& add(const std::string& key, const policy::Json& json);

  template <class T>
  JsonObject& add(const std::string& key, const std::optional<T>& value) {
    return value ? add(key, *value) : add_json(key, "null");
  }

  std::string text() const { return '{' + members_ + '}'; }

 private:
  std::string members_;
};

}  // namespace cron::pg
