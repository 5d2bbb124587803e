#include "pg/text.hpp"

#include "pg/datum.hpp"
#include "pg/scope.hpp"

extern "C" {
#include <catalog/pg_type.h>
#include <common/string.h>
#include <mb/pg_wchar.h>
#include <utils/builtins.h>
#include <utils/json.h>
#include <utils/jsonb.h>
}

namespace cron::pg {
namespace {

// One transaction can make millions of these, each in a buffer of a kilobyte or more.
std::string copy_and_free(char* text) {
  std::string copy = text;
  call(pfree, text);
  return copy;
}

}  // namespace

std::string clipped(std::string text, std::size_t bytes) {
  if (text.size() > bytes) {
    // SQL_ASCII mostly holds UTF-8, and half a character would fail every query that returns it.
    const int encoding = GetDatabaseEncoding() == PG_SQL_ASCII ? PG_UTF8 : GetDatabaseEncoding();
    text.resize(pg_encoding_mbcliplen(encoding, text.data(), static_cast<int>(text.size()),
                                      static_cast<int>(bytes)));
  }
  return text;
}

std::string ascii_only(std::string text) {
  for (char& byte : text) byte = IS_HIGHBIT_SET(byte) ? '?' : byte;
  return text;
}

std::string import_text(std::string text, int encoding) {
  if (pg_is_ascii(text.c_str())) return text;
  const auto failed = try_in_subtransaction([&] {
    text = call(pg_any_to_server, text.c_str(), static_cast<int>(text.size()), encoding);
  });
  return failed ? ascii_only(std::move(text)) : text;
}

policy::Json parse_json(const std::string& text) {
  return Codec<policy::Json>::get(
      call([&] { return DirectFunctionCall1(jsonb_in, CStringGetDatum(text.c_str())); }));
}

std::string json_text(const policy::Json& json) {
  const Datum value = Codec<policy::Json>::put(json);
  return copy_and_free(
      call([&] { return DatumGetCString(DirectFunctionCall1(jsonb_out, value)); }));
}

std::string json_string(const std::string& text) {
  return copy_and_free(call([&] {
    StringInfoData buffer;
    initStringInfo(&buffer);
    escape_json(&buffer, text.c_str());
    return buffer.data;
  }));
}

JsonObject& JsonObject::add_json(const std::string& key, const std::string& value) {
  if (!members_.empty()) members_ += ", ";
  members_ += json_string(key) + ": " + value;
  return *this;
}

JsonObject& JsonObject::add(const std::string& key, std::string_view text) {
  return add_json(key, json_string(std::string(text)));
}

JsonObject& JsonObject::add(const std::string& key, std::int64_t number) {
  return add_json(key, std::to_string(number));
}

JsonObject& JsonObject::add(const std::string& key, Instant time) {
  const int utc = 0;
  return add(key, copy_and_free(call(JsonEncodeDateTime, nullptr, Codec<Instant>::put(time),
                                     Oid{TIMESTAMPTZOID}, &utc)));
}

JsonObject& JsonObject::add(const std::string& key, const policy::Json& json) {
  return add_json(key, json_text(json));
}

}  // namespace cron::pg
